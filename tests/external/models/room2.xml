<fmiModelDescription fmiVersion="2.0" modelName="Room" guid="room" numberOfEventIndicators="1">
  <KIND modelIdentifier="room"/>
  <UnitDefinitions><Unit name="K"/><Unit name="W"/><Unit name="J"/><Unit name="W/K"/></UnitDefinitions>
  <ModelVariables>
    <ScalarVariable name="wall.UA" valueReference="1" causality="parameter" variability="fixed"><Real start="200" unit="W/K"/></ScalarVariable>
    <ScalarVariable name="heaters" valueReference="2" causality="parameter" variability="fixed"><Integer start="2" min="0"/></ScalarVariable>
    <ScalarVariable name="preheat" valueReference="3" causality="parameter" variability="fixed"><Boolean start="false"/></ScalarVariable>
    <ScalarVariable name="outdoor" valueReference="4" causality="input"><Real start="280" unit="K"/></ScalarVariable>
    <ScalarVariable name="power" valueReference="5" causality="output"><Real unit="W"/></ScalarVariable>
    <ScalarVariable name="energy" valueReference="6" causality="output" initial="exact"><Real start="0" unit="J"/></ScalarVariable>
    <ScalarVariable name="indoor" valueReference="7" initial="exact"><Real start="293.15" unit="K"/></ScalarVariable>
    <ScalarVariable name="der(indoor)" valueReference="8"><Real derivative="7"/></ScalarVariable>
    <ScalarVariable name="der(energy)" valueReference="9"><Real derivative="6"/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs><Unknown index="5"/><Unknown index="6"/></Outputs>
    <Derivatives><Unknown index="8"/><Unknown index="9"/></Derivatives>
    <InitialUnknowns><Unknown index="5"/><Unknown index="8"/><Unknown index="9"/></InitialUnknowns>
  </ModelStructure>
</fmiModelDescription>
