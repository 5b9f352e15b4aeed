<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <!-- Lets one Maven run build or lint all the Java that the tests use. -->
  <groupId>example</groupId>
  <artifactId>everything</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <modules>
    <module>../examples/spring-boot</module>
    <module>../examples/micronaut</module>
    <module>sdk/java</module>
  </modules>
</project>
