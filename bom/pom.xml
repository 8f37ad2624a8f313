<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- No parent: a project that imports this would get the parent's versions of other libraries too. -->
  <groupId>dev.isomer</groupId>
  <artifactId>isomer-bom</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <description>One version for all of Isomer's libraries.</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.isomer</groupId>
        <artifactId>isomer-runtime</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.isomer</groupId>
        <artifactId>isomer-compiler</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.isomer</groupId>
        <artifactId>isomer-tensor</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.isomer</groupId>
        <artifactId>isomer-formats</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.isomer</groupId>
        <artifactId>isomer-text</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.isomer</groupId>
        <artifactId>isomer-models</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.isomer</groupId>
        <artifactId>isomer-langchain4j</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.isomer</groupId>
        <artifactId>isomer-spark</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
