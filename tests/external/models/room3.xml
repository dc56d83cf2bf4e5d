<fmiModelDescription fmiVersion="3.0" modelName="Room" instantiationToken="room">
  <KIND modelIdentifier="room"/>
  <UnitDefinitions><Unit name="K"/><Unit name="W"/><Unit name="J"/><Unit name="W/K"/></UnitDefinitions>
  <ModelVariables>
    <Float64 name="time" valueReference="0" causality="independent"/>
    <Float64 name="wall.UA" valueReference="1" causality="parameter" variability="fixed" start="200" unit="W/K"/>
    <Int32 name="heaters" valueReference="2" causality="parameter" variability="fixed" start="2" min="0"/>
    <Boolean name="preheat" valueReference="3" causality="parameter" variability="fixed" start="false"/>
    <Float64 name="outdoor" valueReference="4" causality="input" start="280" unit="K"/>
    <Float64 name="power" valueReference="5" causality="output" unit="W"/>
    <Float64 name="energy" valueReference="6" causality="output" initial="exact" start="0" unit="J"><Alias name="meter"/></Float64>
    <Float64 name="indoor" valueReference="7" initial="exact" start="293.15" unit="K"/>
    <Float64 name="der(indoor)" valueReference="8" derivative="7"/>
    <Float64 name="der(energy)" valueReference="9" derivative="6"/>
    <Float64 name="margin" valueReference="20"/>
    <Float64 name="shares" valueReference="21" causality="parameter" variability="fixed" start="0.5 0.5"><Dimension start="2"/></Float64>
    <Float64 name="zones" valueReference="22" unit="W"><Dimension start="2"/></Float64>
    <UInt64 name="layers" valueReference="23" causality="structuralParameter" variability="fixed" start="3"/>
    <Binary name="table" valueReference="24" causality="parameter" variability="fixed"><Start value="c0ffee"/></Binary>
    <String name="site" valueReference="25" causality="parameter" variability="fixed"><Start value="town"/></String>
  </ModelVariables>
  <ModelStructure>
    <Output valueReference="5"/><Output valueReference="6"/>
    <ContinuousStateDerivative valueReference="8"/><ContinuousStateDerivative valueReference="9"/>
    <InitialUnknown valueReference="5"/><InitialUnknown valueReference="8"/><InitialUnknown valueReference="9"/>
    <EventIndicator valueReference="20"/>
  </ModelStructure>
</fmiModelDescription>
