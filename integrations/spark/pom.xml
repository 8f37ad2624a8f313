<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.isomer</groupId>
    <artifactId>isomer-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>isomer-spark</artifactId>
  <description>Text embeddings in Apache Spark: a column function and an ML transformer.</description>

  <properties>
    <!-- Its tests start executors of their own. -->
    <test.forks>1</test.forks>
    <!-- Compiling against the oldest supported Spark keeps out calls that it lacks. -->
    <spark.version>4.2.0</spark.version>
    <spark.newest>4.3.0</spark.newest>
    <spark.groups>every-spark</spark.groups>
    <!-- Spark needs these. The tests spend their time starting it, which the second compiler only slows. -->
    <test.flags>
      --enable-native-access=ALL-UNNAMED --add-modules=jdk.incubator.vector --sun-misc-unsafe-memory-access=allow
      --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
      --add-opens=java.base/java.lang.invoke=ALL-UNNAMED --add-opens=java.base/jdk.internal.ref=ALL-UNNAMED
      -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m -XX:+UseSerialGC
    </test.flags>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.isomer</groupId>
      <artifactId>isomer-models</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- One jar for spark-submit. Spark's own, older Jackson and protobuf come first on its class path, so ours move. -->
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <version>3.6.2</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <shadedArtifactAttached>true</shadedArtifactAttached>
              <shadedClassifierName>all</shadedClassifierName>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <relocations>
                <relocation>
                  <pattern>com.fasterxml.jackson.core</pattern>
                  <shadedPattern>dev.isomer.spark.shaded.jackson</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>com.google.protobuf</pattern>
                  <shadedPattern>dev.isomer.spark.shaded.protobuf</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>org.apache.commons.io</pattern>
                  <shadedPattern>dev.isomer.spark.shaded.commons.io</shadedPattern>
                </relocation>
              </relocations>
              <filters>
                <filter>
                  <artifact>*:*</artifact>
                  <excludes>
                    <exclude>module-info.class</exclude>
                    <exclude>META-INF/MANIFEST.MF</exclude>
                    <exclude>META-INF/versions/**</exclude>
                    <exclude>META-INF/services/com.fasterxml.*</exclude>
                    <exclude>google/**</exclude>
                  </excludes>
                </filter>
              </filters>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>tests</id>
      <activation>
        <property>
          <name>!maven.test.skip</name>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>dev.isomer</groupId>
          <artifactId>isomer-formats</artifactId>
          <version>${project.version}</version>
          <type>test-jar</type>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>dev.isomer</groupId>
          <artifactId>isomer-text</artifactId>
          <version>${project.version}</version>
          <type>test-jar</type>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>dev.isomer</groupId>
          <artifactId>isomer-models</artifactId>
          <version>${project.version}</version>
          <type>test-jar</type>
          <scope>test</scope>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <!-- Runs the packaged jar on the newest Spark. -Dspark.groups='any()|none()' makes that all the tests. -->
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <executions>
              <execution>
                <id>newest-spark</id>
                <phase>integration-test</phase>
                <goals>
                  <goal>test</goal>
                </goals>
                <configuration>
                  <groups>${spark.groups}</groups>
                  <reportNameSuffix>spark-${spark.newest}</reportNameSuffix>
                  <classesDirectory>${project.build.directory}/${project.build.finalName}-all.jar</classesDirectory>
                  <!-- This scope includes "provided", so only the tests' own libraries remain. -->
                  <classpathDependencyScopeExclude>compile</classpathDependencyScopeExclude>
                  <additionalClasspathDependencies>
                    <additionalClasspathDependency>
                      <groupId>org.apache.spark</groupId>
                      <artifactId>spark-sql_2.13</artifactId>
                      <version>${spark.newest}</version>
                    </additionalClasspathDependency>
                    <additionalClasspathDependency>
                      <groupId>org.apache.spark</groupId>
                      <artifactId>spark-mllib_2.13</artifactId>
                      <version>${spark.newest}</version>
                    </additionalClasspathDependency>
                  </additionalClasspathDependencies>
                  <systemPropertyVariables>
                    <spark.expected>${spark.newest}</spark.expected>
                  </systemPropertyVariables>
                </configuration>
              </execution>
            </executions>
            <configuration>
              <systemPropertyVariables>
                <spark.expected>${spark.version}</spark.expected>
              </systemPropertyVariables>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
