<!-- The host that `engine-host capture` runs: no scripts, only this plugin. -->
<root>
  <plugin>capture</plugin>
</root>
