<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>eyewall.peers</groupId>
    <artifactId>jvm</artifactId>
    <version>0</version>
  </parent>
  <artifactId>flink</artifactId>

  <dependencies>
    <dependency>
      <groupId>eyewall.peers</groupId>
      <artifactId>workloads</artifactId>
      <version>0</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>2.0.20</version>
    </dependency>
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-clients</artifactId>
      <version>2.3.0</version>
    </dependency>
  </dependencies>
</project>
