<root>
  <plugin>capture</plugin>
  <plugin name="crowd">
    <limit>100</limit>
  </plugin>
</root>
