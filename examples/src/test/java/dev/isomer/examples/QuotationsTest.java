package dev.isomer.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class QuotationsTest {
    private static final Path ROOT = Path.of(System.getProperty("isomer.root"));
    private static final Pattern SOURCE = Pattern.compile("\\]\\(\\.\\./(examples/\\S+\\.java)\\)");
    private static final Pattern QUOTATION = Pattern.compile("```java\\R(.*?)```", Pattern.DOTALL);

    private static List<String> lines(String text) {
        return text.lines().map(String::strip).toList();
    }

    @Test
    void eachSectionOfTheDocsQuotesTheLessonThatItLinksTo() throws IOException {
        int checked = 0;
        for (String section : Files.readString(ROOT.resolve("docs/lessons.md")).split("\\R## ", -1)) {
            for (MatchResult quotation : QUOTATION.matcher(section).results().toList()) {
                String source = SOURCE.matcher(section)
                        .results()
                        .findFirst()
                        .orElseThrow()
                        .group(1);
                assertThat(lines(Files.readString(ROOT.resolve(source))))
                        .as(source)
                        .containsSequence(lines(quotation.group(1)));
                checked++;
            }
        }
        assertThat(checked).isGreaterThanOrEqualTo(5);
    }
}
