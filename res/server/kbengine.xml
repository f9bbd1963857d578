<root>
  <gameUpdateHertz>50</gameUpdateHertz>
  <asyncioRepeatOffset>0.01</asyncioRepeatOffset>
  <!-- Serve asyncio while the Dispatcher is idle, not only at each pump. -->
  <asyncioUseIdleTime>true</asyncioUseIdleTime>
</root>
