<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>eyewall.peers</groupId>
    <artifactId>jvm</artifactId>
    <version>0</version>
  </parent>
  <artifactId>jet</artifactId>

  <dependencies>
    <dependency>
      <groupId>eyewall.peers</groupId>
      <artifactId>workloads</artifactId>
      <version>0</version>
    </dependency>
    <dependency>
      <groupId>com.hazelcast</groupId>
      <artifactId>hazelcast</artifactId>
      <version>5.7.0</version>
    </dependency>
  </dependencies>
</project>
