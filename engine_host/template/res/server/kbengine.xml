<root>
  <gameUpdateHertz>10</gameUpdateHertz>
  <!-- Seconds between asyncio pumps. At 0, the engine's default, no `async def` callback runs. -->
  <asyncioRepeatOffset>0.01</asyncioRepeatOffset>
  <dbmgr>
    <account_system>
      <account_registration>
        <enable>true</enable>
      </account_registration>
    </account_system>
  </dbmgr>
</root>
