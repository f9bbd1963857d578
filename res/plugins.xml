<root>
  <plugin name="http_control">
    <listen>127.0.0.1:0</listen>
  </plugin>
  <plugin name="alerts">
    <minFps>55</minFps>
  </plugin>
</root>
