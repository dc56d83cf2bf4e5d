<?xml version="1.0" encoding="UTF-8"?>
<!-- A made-up home: a 1950s ranch in Chicago, over an unheated basement. No such audit took place.
     Its bills are simulated, by this program's own model, on the weather in weather.epw.xz. -->
<HPXML xmlns="http://hpxmlonline.com/2023/09" schemaVersion="4.2">
  <XMLTransactionHeaderInformation>
    <XMLType>HPXML</XMLType>
    <XMLGeneratedBy>koh-calibration</XMLGeneratedBy>
    <CreatedDateAndTime>2014-01-15T09:00:00</CreatedDateAndTime>
    <Transaction>create</Transaction>
  </XMLTransactionHeaderInformation>
  <SoftwareInfo/>
  <Building>
    <BuildingID id="Ranch"/>
    <Site>
      <SiteID id="Site"/>
      <Address><CityMunicipality>Chicago</CityMunicipality><StateCode>IL</StateCode><ZipCode>60656</ZipCode></Address>
      <GeoLocation><Latitude>41.98</Latitude><Longitude>-87.92</Longitude></GeoLocation>
    </Site>
    <ProjectStatus><EventType>audit</EventType></ProjectStatus>
    <BuildingDetails>
      <BuildingSummary>
        <Site><SiteType>suburban</SiteType></Site>
        <BuildingOccupancy><NumberofResidents>3</NumberofResidents></BuildingOccupancy>
        <BuildingConstruction>
          <YearBuilt>1956</YearBuilt>
          <ResidentialFacilityType>single-family detached</ResidentialFacilityType>
          <NumberofConditionedFloors>1</NumberofConditionedFloors>
          <NumberofConditionedFloorsAboveGrade>1</NumberofConditionedFloorsAboveGrade>
          <NumberofBedrooms>3</NumberofBedrooms>
          <ConditionedFloorArea>1500</ConditionedFloorArea>
          <ConditionedBuildingVolume>12000</ConditionedBuildingVolume>
        </BuildingConstruction>
      </BuildingSummary>
      <ClimateandRiskZones>
        <ClimateZoneIECC><Year>2006</Year><ClimateZone>5A</ClimateZone></ClimateZoneIECC>
        <WeatherStation>
          <SystemIdentifier id="Weather"/>
          <Name>Chicago O'Hare</Name>
          <extension><EPWFilePath>weather.epw</EPWFilePath></extension>
        </WeatherStation>
      </ClimateandRiskZones>
      <Enclosure>
        <AirInfiltration>
          <AirInfiltrationMeasurement>
            <SystemIdentifier id="BlowerDoor"/>
            <TypeOfInfiltrationMeasurement>blower door</TypeOfInfiltrationMeasurement>
            <HousePressure>50</HousePressure>
            <BuildingAirLeakage><UnitofMeasure>CFM</UnitofMeasure><AirLeakage>2600</AirLeakage></BuildingAirLeakage>
          </AirInfiltrationMeasurement>
        </AirInfiltration>
        <Roofs>
          <Roof>
            <SystemIdentifier id="Roof"/>
            <InteriorAdjacentTo>attic - vented</InteriorAdjacentTo>
            <Area>1625</Area>
            <RoofColor>medium</RoofColor>
            <Pitch>5</Pitch>
            <Insulation><SystemIdentifier id="RoofInsulation"/><AssemblyEffectiveRValue>2.3</AssemblyEffectiveRValue></Insulation>
          </Roof>
        </Roofs>
        <RimJoists>
          <RimJoist>
            <SystemIdentifier id="RimJoist"/>
            <ExteriorAdjacentTo>outside</ExteriorAdjacentTo>
            <InteriorAdjacentTo>basement - unconditioned</InteriorAdjacentTo>
            <Area>125</Area>
            <Insulation><SystemIdentifier id="RimJoistInsulation"/><AssemblyEffectiveRValue>4</AssemblyEffectiveRValue></Insulation>
          </RimJoist>
        </RimJoists>
        <Walls>
          <Wall>
            <SystemIdentifier id="Walls"/>
            <ExteriorAdjacentTo>outside</ExteriorAdjacentTo>
            <InteriorAdjacentTo>conditioned space</InteriorAdjacentTo>
            <WallType><WoodStud/></WallType>
            <Area>1280</Area>
            <Color>medium</Color>
            <Insulation><SystemIdentifier id="WallInsulation"/><AssemblyEffectiveRValue>6.5</AssemblyEffectiveRValue></Insulation>
          </Wall>
        </Walls>
        <FoundationWalls>
          <FoundationWall>
            <SystemIdentifier id="BasementWalls"/>
            <ExteriorAdjacentTo>ground</ExteriorAdjacentTo>
            <InteriorAdjacentTo>basement - unconditioned</InteriorAdjacentTo>
            <Height>8</Height>
            <Area>1280</Area>
            <DepthBelowGrade>6.5</DepthBelowGrade>
            <Insulation><SystemIdentifier id="BasementInsulation"/><AssemblyEffectiveRValue>1.4</AssemblyEffectiveRValue></Insulation>
          </FoundationWall>
        </FoundationWalls>
        <Floors>
          <Floor>
            <SystemIdentifier id="Ceiling"/>
            <ExteriorAdjacentTo>attic - vented</ExteriorAdjacentTo>
            <InteriorAdjacentTo>conditioned space</InteriorAdjacentTo>
            <FloorOrCeiling>ceiling</FloorOrCeiling>
            <FloorType><WoodFrame/></FloorType>
            <Area>1500</Area>
            <Insulation><SystemIdentifier id="CeilingInsulation"/><AssemblyEffectiveRValue>13</AssemblyEffectiveRValue></Insulation>
          </Floor>
          <Floor>
            <SystemIdentifier id="Floor"/>
            <ExteriorAdjacentTo>basement - unconditioned</ExteriorAdjacentTo>
            <InteriorAdjacentTo>conditioned space</InteriorAdjacentTo>
            <FloorOrCeiling>floor</FloorOrCeiling>
            <FloorType><WoodFrame/></FloorType>
            <Area>1500</Area>
            <Insulation><SystemIdentifier id="FloorInsulation"/><AssemblyEffectiveRValue>4.8</AssemblyEffectiveRValue></Insulation>
          </Floor>
        </Floors>
        <Slabs>
          <Slab>
            <SystemIdentifier id="BasementFloor"/>
            <InteriorAdjacentTo>basement - unconditioned</InteriorAdjacentTo>
            <Area>1500</Area>
            <ExposedPerimeter>160</ExposedPerimeter>
          </Slab>
        </Slabs>
        <Windows>
          <Window><SystemIdentifier id="North"/><Area>60</Area><Azimuth>0</Azimuth><UFactor>0.51</UFactor><SHGC>0.56</SHGC><AttachedToWall idref="Walls"/></Window>
          <Window><SystemIdentifier id="East"/><Area>30</Area><Azimuth>90</Azimuth><UFactor>0.51</UFactor><SHGC>0.56</SHGC><AttachedToWall idref="Walls"/></Window>
          <Window><SystemIdentifier id="South"/><Area>80</Area><Azimuth>180</Azimuth><UFactor>0.51</UFactor><SHGC>0.56</SHGC><AttachedToWall idref="Walls"/></Window>
          <Window><SystemIdentifier id="West"/><Area>30</Area><Azimuth>270</Azimuth><UFactor>0.51</UFactor><SHGC>0.56</SHGC><AttachedToWall idref="Walls"/></Window>
        </Windows>
        <Doors>
          <Door><SystemIdentifier id="Doors"/><AttachedToWall idref="Walls"/><Area>40</Area><RValue>2.5</RValue></Door>
        </Doors>
      </Enclosure>
      <Systems>
        <HVAC>
          <HVACPlant>
            <HeatingSystem>
              <SystemIdentifier id="Furnace"/>
              <UnitLocation>basement - unconditioned</UnitLocation>
              <DistributionSystem idref="Ductwork"/>
              <HeatingSystemType><Furnace/></HeatingSystemType>
              <HeatingSystemFuel>natural gas</HeatingSystemFuel>
              <HeatingCapacity>72000</HeatingCapacity>
              <AnnualHeatingEfficiency><Units>AFUE</Units><Value>0.8</Value></AnnualHeatingEfficiency>
              <FractionHeatLoadServed>1</FractionHeatLoadServed>
            </HeatingSystem>
            <CoolingSystem>
              <SystemIdentifier id="AirConditioner"/>
              <DistributionSystem idref="Ductwork"/>
              <CoolingSystemType>central air conditioner</CoolingSystemType>
              <CoolingSystemFuel>electricity</CoolingSystemFuel>
              <CoolingCapacity>30000</CoolingCapacity>
              <FractionCoolLoadServed>1</FractionCoolLoadServed>
              <AnnualCoolingEfficiency><Units>SEER</Units><Value>10</Value></AnnualCoolingEfficiency>
            </CoolingSystem>
          </HVACPlant>
          <HVACControl>
            <SystemIdentifier id="Thermostat"/>
            <SetpointTempHeatingSeason>69</SetpointTempHeatingSeason>
            <SetpointTempCoolingSeason>76</SetpointTempCoolingSeason>
          </HVACControl>
          <HVACDistribution>
            <SystemIdentifier id="Ductwork"/>
            <DistributionSystemType>
              <AirDistribution>
                <AirDistributionType>regular velocity</AirDistributionType>
                <DuctLeakageMeasurement>
                  <DuctType>supply</DuctType>
                  <DuctLeakage><Units>CFM25</Units><Value>110</Value><TotalOrToOutside>to outside</TotalOrToOutside></DuctLeakage>
                </DuctLeakageMeasurement>
                <DuctLeakageMeasurement>
                  <DuctType>return</DuctType>
                  <DuctLeakage><Units>CFM25</Units><Value>70</Value><TotalOrToOutside>to outside</TotalOrToOutside></DuctLeakage>
                </DuctLeakageMeasurement>
                <Ducts>
                  <SystemIdentifier id="Supply"/>
                  <DuctType>supply</DuctType>
                  <DuctInsulationRValue>0</DuctInsulationRValue>
                  <DuctLocation>basement - unconditioned</DuctLocation>
                  <FractionDuctArea>1</FractionDuctArea>
                </Ducts>
                <Ducts>
                  <SystemIdentifier id="Return"/>
                  <DuctType>return</DuctType>
                  <DuctInsulationRValue>0</DuctInsulationRValue>
                  <DuctLocation>basement - unconditioned</DuctLocation>
                  <FractionDuctArea>1</FractionDuctArea>
                </Ducts>
              </AirDistribution>
            </DistributionSystemType>
            <ConditionedFloorAreaServed>1500</ConditionedFloorAreaServed>
          </HVACDistribution>
        </HVAC>
        <WaterHeating>
          <WaterHeatingSystem>
            <SystemIdentifier id="WaterHeater"/>
            <FuelType>natural gas</FuelType>
            <WaterHeaterType>storage water heater</WaterHeaterType>
            <Location>basement - unconditioned</Location>
            <TankVolume>40</TankVolume>
            <FractionDHWLoadServed>1</FractionDHWLoadServed>
            <EnergyFactor>0.58</EnergyFactor>
          </WaterHeatingSystem>
          <HotWaterDistribution><SystemIdentifier id="Pipes"/><SystemType><Standard/></SystemType></HotWaterDistribution>
        </WaterHeating>
      </Systems>
      <Appliances>
        <ClothesWasher><SystemIdentifier id="Washer"/></ClothesWasher>
        <ClothesDryer><SystemIdentifier id="Dryer"/><FuelType>electricity</FuelType></ClothesDryer>
        <Dishwasher><SystemIdentifier id="Dishwasher"/></Dishwasher>
        <Refrigerator><SystemIdentifier id="Refrigerator"/><RatedAnnualkWh>620</RatedAnnualkWh></Refrigerator>
        <CookingRange><SystemIdentifier id="Range"/><FuelType>natural gas</FuelType></CookingRange>
      </Appliances>
      <Lighting>
        <LightingGroup>
          <SystemIdentifier id="InteriorLamps"/>
          <Location>interior</Location>
          <FractionofUnitsInLocation>0.3</FractionofUnitsInLocation>
          <LightingType><CompactFluorescent/></LightingType>
        </LightingGroup>
        <LightingGroup>
          <SystemIdentifier id="ExteriorLamps"/>
          <Location>exterior</Location>
          <FractionofUnitsInLocation>0.5</FractionofUnitsInLocation>
          <LightingType><CompactFluorescent/></LightingType>
        </LightingGroup>
      </Lighting>
      <MiscLoads>
        <PlugLoad><SystemIdentifier id="Television"/><PlugLoadType>TV other</PlugLoadType></PlugLoad>
        <PlugLoad><SystemIdentifier id="PlugLoads"/><PlugLoadType>other</PlugLoadType></PlugLoad>
      </MiscLoads>
    </BuildingDetails>
  </Building>
  <Consumption>
    <BuildingID idref="Ranch"/>
    <CustomerID/>
    <ConsumptionDetails>
      <ConsumptionInfo>
        <UtilityID/>
        <ConsumptionType>
          <Energy><FuelType>natural gas</FuelType><UnitofMeasure>therms</UnitofMeasure></Energy>
        </ConsumptionType>
        <ConsumptionDetail><Consumption>232</Consumption><StartDateTime>2013-01-01T00:00:00</StartDateTime><EndDateTime>2013-02-01T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>187</Consumption><StartDateTime>2013-02-01T00:00:00</StartDateTime><EndDateTime>2013-03-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>129</Consumption><StartDateTime>2013-03-02T00:00:00</StartDateTime><EndDateTime>2013-04-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>64</Consumption><StartDateTime>2013-04-02T00:00:00</StartDateTime><EndDateTime>2013-05-01T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>23</Consumption><StartDateTime>2013-05-01T00:00:00</StartDateTime><EndDateTime>2013-06-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>15</Consumption><StartDateTime>2013-06-02T00:00:00</StartDateTime><EndDateTime>2013-07-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>14</Consumption><StartDateTime>2013-07-02T00:00:00</StartDateTime><EndDateTime>2013-08-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>14</Consumption><StartDateTime>2013-08-02T00:00:00</StartDateTime><EndDateTime>2013-09-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>14</Consumption><StartDateTime>2013-09-02T00:00:00</StartDateTime><EndDateTime>2013-10-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>40</Consumption><StartDateTime>2013-10-02T00:00:00</StartDateTime><EndDateTime>2013-11-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>115</Consumption><StartDateTime>2013-11-02T00:00:00</StartDateTime><EndDateTime>2013-12-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>206</Consumption><StartDateTime>2013-12-02T00:00:00</StartDateTime><EndDateTime>2014-01-01T00:00:00</EndDateTime></ConsumptionDetail>
      </ConsumptionInfo>
      <ConsumptionInfo>
        <UtilityID/>
        <ConsumptionType>
          <Energy><FuelType>electricity</FuelType><UnitofMeasure>kWh</UnitofMeasure></Energy>
        </ConsumptionType>
        <ConsumptionDetail><Consumption>768</Consumption><StartDateTime>2013-01-01T00:00:00</StartDateTime><EndDateTime>2013-02-01T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>738</Consumption><StartDateTime>2013-02-01T00:00:00</StartDateTime><EndDateTime>2013-03-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>695</Consumption><StartDateTime>2013-03-02T00:00:00</StartDateTime><EndDateTime>2013-04-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>651</Consumption><StartDateTime>2013-04-02T00:00:00</StartDateTime><EndDateTime>2013-05-01T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>710</Consumption><StartDateTime>2013-05-01T00:00:00</StartDateTime><EndDateTime>2013-06-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>954</Consumption><StartDateTime>2013-06-02T00:00:00</StartDateTime><EndDateTime>2013-07-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>1447</Consumption><StartDateTime>2013-07-02T00:00:00</StartDateTime><EndDateTime>2013-08-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>1150</Consumption><StartDateTime>2013-08-02T00:00:00</StartDateTime><EndDateTime>2013-09-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>787</Consumption><StartDateTime>2013-09-02T00:00:00</StartDateTime><EndDateTime>2013-10-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>680</Consumption><StartDateTime>2013-10-02T00:00:00</StartDateTime><EndDateTime>2013-11-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>694</Consumption><StartDateTime>2013-11-02T00:00:00</StartDateTime><EndDateTime>2013-12-02T00:00:00</EndDateTime></ConsumptionDetail>
        <ConsumptionDetail><Consumption>796</Consumption><StartDateTime>2013-12-02T00:00:00</StartDateTime><EndDateTime>2014-01-01T00:00:00</EndDateTime></ConsumptionDetail>
      </ConsumptionInfo>
    </ConsumptionDetails>
  </Consumption>
</HPXML>
