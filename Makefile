BIN := .venv/bin
TEST := pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo test pytest slow lint lowest install docs

demo: .venv/.product
	$(BIN)/koh demo

test: .venv/.everything
	$(MAKE) --jobs 2 lint pytest

pytest: .venv/.everything
	$(BIN)/$(TEST)

slow: .venv/.everything
	$(BIN)/$(TEST) -m slow

lint: .venv/.everything
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/mkdocs build --strict

# The tests on the lowest versions that pyproject.toml declares. `make lowest TESTS=tests/readers` runs some of them.
lowest: export VENV := .venv/lowest
lowest: .venv/.product
	bash .ci/install --resolution lowest-direct --editable .
	bash .ci/install --editable '.[energyplus,fmu,dask]' --group dev
	$(VENV)/bin/$(TEST) $(TESTS)

install: .venv/.everything

docs: .venv/.everything
	$(BIN)/mkdocs build --strict

.venv/.product: export VENV := .venv
.venv/.product: pyproject.toml
	bash .ci/install --editable .
	touch $@

.venv/.everything: pyproject.toml
	bash .ci/install --editable '.[energyplus,fmu,dask]' --group dev
	touch $@ .venv/.product
