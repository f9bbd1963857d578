<root>
  <SALE>FIXED_DICT
    <Properties>
      <wool><Type>UINT32</Type></wool>
      <price><Type>UINT32</Type></price>
    </Properties>
  </SALE>
</root>
