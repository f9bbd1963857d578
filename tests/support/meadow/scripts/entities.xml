<root>
  <Account hasClient="true"/>
  <Hero hasClient="true"/>
  <Sheep hasClient="true"/>
  <Meadow/>
</root>
