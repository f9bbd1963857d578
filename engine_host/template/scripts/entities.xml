<root>
  <Account hasClient="true"/>
  <Shop/>
</root>
