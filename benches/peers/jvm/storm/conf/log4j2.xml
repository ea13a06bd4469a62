<?xml version="1.0" encoding="UTF-8"?>
<Configuration>
  <Appenders>
    <Console name="errors" target="SYSTEM_ERR"/>
  </Appenders>
  <Loggers>
    <Root level="error">
      <AppenderRef ref="errors"/>
    </Root>
  </Loggers>
</Configuration>
