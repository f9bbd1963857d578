<root>
  <!-- A small game: heroes walk about a meadow, shear its sheep and sell the wool. -->
  <dbmgr>
    <account_system>
      <account_registration><enable>true</enable></account_registration>
    </account_system>
  </dbmgr>
  <baseapp><archivePeriod>20</archivePeriod></baseapp>
  <cellapp><defaultViewRadius><radius>30</radius></defaultViewRadius></cellapp>
  <bots><account_infos><account_name_suffix_inc>1</account_name_suffix_inc></account_infos></bots>
</root>
