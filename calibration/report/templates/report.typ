// The document arrives as JSON. Its strings are only ever placed as text, never evaluated.
#let doc = json(bytes(sys.inputs.document))
#let (ink, accent, muted, rule) = ("ink", "accent", "muted", "rule").map(name => rgb(doc.theme.at(name)))
#let wash = rgb("#f4f6f8")
#let small(body) = text(size: 8pt, weight: "regular", fill: muted, body)
#let tag(colour, body) = text(size: 7.5pt, weight: "bold", tracking: 0.06em, fill: colour, upper(body))

// A long word, such as a hash or a path, may break rather than run off the page.
#show regex("[!-~]{28,}"): word => word.text.clusters().chunks(8).map(part => box(part.join())).join()

// A minus sign stays with its number.
#show regex("−\\S+"): box

#set document(title: doc.title + ": " + doc.kind, date: none)
#set text(font: doc.theme.fonts, size: 10pt, fill: ink, lang: "en", region: "gb")
#set par(leading: 0.62em, spacing: 1.05em)
#set list(spacing: 0.8em)
#set page(paper: doc.paper, margin: (x: 17mm, top: 16mm, bottom: 19mm), footer: context small(grid(
  columns: (1fr, auto),
  gutter: 2em,
  box(height: 1em, outset: (top: 3pt), clip: true, doc.kind + " · " + doc.title),
  counter(page).display("1 / 1", both: true),
)))
#show heading.where(level: 1): set text(size: 14.5pt, fill: accent)
#show heading.where(level: 2): set text(size: 11pt)
#show heading: set block(above: 1.5em, below: 0.85em)

#let cell(string, kind) = {
  let (first, ..rest) = string.split("\n")
  if kind == "c" { text(font: "DejaVu Sans Mono", size: 6.5pt, first) } else { first }
  if rest.len() > 0 { linebreak() + text(size: 7.5pt, weight: "regular", fill: muted, rest.join(" ")) }
}

// As in a browser: columns share spare width in proportion, and only the widest text columns wrap when there is none.
#let share-out(natural, kinds, room) = {
  if natural.sum() <= room { return natural.map(width => width / 1pt * 1fr) }
  let wraps = range(kinds.len()).filter(x => kinds.at(x) != "r")
  let spare = room - natural.sum() + wraps.map(x => natural.at(x)).sum(default: 0pt)
  if wraps == () or spare < 50pt * wraps.len() { return kinds.len() }
  let widths = natural
  let order = wraps.sorted(key: x => natural.at(x))
  let weights = order.map(x => calc.pow(natural.at(x) / 1pt, 0.7))
  for (done, x) in order.enumerate() {
    widths.at(x) = calc.min(natural.at(x), calc.max(50pt, spare * weights.at(done) / weights.slice(done).sum()))
    spare -= widths.at(x)
  }
  widths
}

#let tabulate(it) = {
  set text(size: 9pt, number-width: "tabular")
  set par(leading: 0.45em)
  set table.cell(breakable: false)
  let kinds = it.align.clusters()
  let header = it.columns.map(name => text(size: 8.5pt, strong(cell(name, "l"))))
  let rows = it.rows.map(row => row.zip(kinds).map(pair => cell(..pair)))
  if it.total { rows.last() = rows.last().map(strong) }
  for (y, verdict) in it.verdicts.enumerate().filter(pair => pair.last() != none) {
    rows.at(y).last() = text(weight: "bold", fill: rgb(doc.theme.verdicts.at(verdict).colour).darken(20%), rows.at(y).last())
  }
  let indent(x) = if x == 0 { 0pt } else if kinds.at(x) != "r" and kinds.at(x - 1) == "r" { 20pt } else { 11pt }
  let width(body) = measure(body).width
  layout(room => table(
    columns: {
      let bodies = range(kinds.len()).map(x => width(stack(..rows.map(row => row.at(x)))))
      let natural(most) = bodies.enumerate().map(((x, body)) => {
        calc.max(body, calc.min(width(header.at(x)), most)) + indent(x) + 1pt
      })
      let roomy = natural(room.width)
      share-out(if roomy.sum() <= room.width { roomy } else { natural(56pt) }, kinds, room.width) // headers wrap first
    },
    align: (x, y) => (if kinds.at(x) == "r" { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, y) => (y: 4.5pt, left: indent(x), right: 0pt),
    stroke: (x, y) => (bottom: if y == 0 { 0.8pt + ink } else { 0.4pt + rule }),
    table.header(..header),
    ..rows.flatten(),
  ))
}

#let captioned(body, caption, breakable: false) = block(width: 100%, breakable: breakable, above: 1.3em, below: 1.3em, {
  body
  if caption != "" { block(above: 0.7em, small(caption)) }
})

#let bars(it) = {
  set text(size: 9pt)
  set par(leading: 0.35em)
  let at(position, body) = place(horizon + left, dx: position * 100%, body)
  let track(row) = box(width: 100%, height: 19pt, {
    for (position, _) in it.ticks { at(position, line(angle: 90deg, length: 100%, stroke: 0.5pt + rgb("#e6eaee"))) }
    at(calc.min(it.zero, row.middle), rect(width: calc.abs(row.middle - it.zero) * 100%, height: 12pt, fill: rgb(doc.theme.bar)))
    if row.high > row.low {
      at(row.low, line(length: (row.high - row.low) * 100%, stroke: 1pt + ink))
      for end in (row.low, row.high) { at(end, line(angle: 90deg, length: 5pt, stroke: 1pt + ink)) }
    }
    if row.mark != none {
      let corners = ((0pt, 0pt), (4.5pt, 4.5pt), (0pt, 9pt)) + if row.mark > 1 { () } else { ((-4.5pt, 4.5pt),) }
      at(calc.min(row.mark, 1), polygon(fill: rgb(doc.theme.mark), stroke: 0.5pt + white, ..corners))
    }
  })
  let axis = box(width: 100%, height: 13pt, for (position, label) in it.ticks {
    at(position, move(dx: -30pt, box(width: 60pt, align(center, small(label)))))
  })
  block(below: 0.7em, text(size: 10pt, strong(it.title)))
  layout(room => grid(
    columns: (calc.min(0.35 * room.width, measure(stack(..it.rows.map(row => row.name))).width + 1pt), auto, 1fr, 6pt),
    column-gutter: 9pt,
    align: (horizon + left, horizon + right, horizon, horizon),
    ..it.rows.map(row => (pad(y: 2pt, row.name), strong(row.value), pdf.artifact(track(row)), none)).flatten(),
    none, none, pdf.artifact(axis), none,
  ))
}

#let render(it, next) = if it.type == "Heading" {
  if it.new_page { pagebreak(weak: true) }
  heading(level: it.level, it.text)
} else if it.type == "Paragraph" {
  if it.style == "lead" { block(above: 1.4em, par(text(size: 13pt, it.text))) }
  else if it.style == "small" { par(small(it.text)) }
  else if it.style == "formula" { block(width: 100%, fill: wash, inset: 9pt, par(leading: 0.9em, it.text)) }
  else { block(sticky: next in ("Picture", "Bars", "Table", "Bullets", "KeyFigures"), par(it.text)) }
} else if it.type == "Bullets" {
  list(..it.items)
} else if it.type == "Callout" {
  let verdict = doc.theme.verdicts.at(it.verdict)
  let colour = rgb(verdict.colour)
  block(
    width: 100%, inset: (x: 10pt, y: 8pt), fill: colour.lighten(93%), stroke: (left: 2.5pt + colour),
    breakable: it.text.len() > 2000, sticky: next == "Picture",
    grid(
      columns: (1fr, auto), row-gutter: 0.7em, column-gutter: 1em,
      strong(it.title), tag(colour.darken(25%), verdict.label), grid.cell(colspan: 2, it.text.split("\n").map(par).join()),
    ),
  )
} else if it.type == "KeyFigures" {
  block(breakable: false, above: 1.3em, below: 1.3em, grid(
    columns: (1fr,) * it.items.len(), gutter: 6pt, fill: wash, inset: 9pt,
    ..it.items.map(key => stack(
      spacing: 7pt, text(size: 8.5pt, key.label), text(size: 16pt, weight: "bold", fill: accent, key.value), small(key.note),
    )),
  ))
} else if it.type == "Table" {
  captioned(tabulate(it), it.caption, breakable: it.rows.len() > 8)
} else if it.type == "Bars" {
  captioned(bars(it), it.caption, breakable: it.rows.len() > 20)
} else if it.type == "Picture" {
  let (width, height) = it.inches
  let share = calc.min(1, width / 6.9, 8.5 / height * width / 6.9)
  captioned(image(bytes(it.svg), format: "svg", width: share * 100%, alt: it.alt), it.caption)
}

#let title = block(below: 1.7em, {
  let size = if doc.title.len() > 60 { 15pt } else { 24pt }
  grid(
    columns: (1fr, auto), column-gutter: 1.5em,
    stack(spacing: 9pt, tag(accent, doc.kind), text(size: size, weight: "bold", doc.title), text(fill: muted, doc.subtitle)),
    if doc.logo != () { context {
      let logo(..size) = image(bytes(doc.logo), format: "png", alt: "Logo", ..size)
      if measure(logo(height: 48pt)).width > 120pt { logo(width: 120pt) } else { logo(height: 48pt) }
    } },
  )
  if doc.details != () {
    block(above: 1.1em, width: 100%, inset: (y: 6pt), stroke: (y: 0.4pt + rule), grid(
      columns: (1fr,) * doc.details.len(), column-gutter: 1.2em,
      ..doc.details.map(((label, words)) => par(leading: 0.45em, small(label) + linebreak() + text(size: 9pt, words))),
    ))
  }
})
#let parts = doc.blocks.enumerate().map(((index, it)) => render(it, doc.blocks.at(index + 1, default: (type: none)).type))
#let cut = doc.blocks.position(it => it.at("new_page", default: false))

// A summary that ends in a page break, and would run a little over its page, is shrunk to fit.
#let summary = title + parts.slice(0, if cut == none { 0 } else { cut }).join()
#layout(room => {
  let fits(factor) = measure(summary, width: room.width / factor).height * factor <= room.height
  let factor = (1, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6).find(fits)
  if factor in (1, none) { summary } else {
    scale(factor * 100%, reflow: true, box(width: room.width / factor, height: room.height / factor - 1pt, summary))
  }
})
#parts.slice(if cut == none { 0 } else { cut }).join()
