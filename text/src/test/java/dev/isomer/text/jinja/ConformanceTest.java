package dev.isomer.text.jinja;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.isomer.runtime.IsomerException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Compares renderings with Jinja2's. The resource record.py writes the expected values of cases.jsonl. */
class ConformanceTest {
    private static final Clock CLOCK = Clock.fixed(Instant.parse("2026-03-04T12:00:00Z"), ZoneOffset.UTC);

    @TestFactory
    List<DynamicTest> smallTemplatesRenderAsInJinja2() throws IOException {
        Map<String, Object> variables = resource("variables.json").getFirst();
        List<DynamicTest> tests = new ArrayList<>();
        for (Map<String, Object> expected : resource("cases.jsonl")) {
            String source = (String) expected.get("source");
            tests.add(dynamicTest(source, () -> check(source, "case", variables, expected)));
        }
        assertThat(tests).isNotEmpty();
        return tests;
    }

    @Test
    @SuppressWarnings("unchecked")
    void modelsTemplatesRenderAsInJinja2WithEitherLineEnding() throws IOException {
        Path folder = Path.of(System.getProperty("isomer.root", "."), "../shared/reference/chat-templates");
        assumeTrue(Files.isDirectory(folder), () -> "the reference templates are not at " + folder);
        List<Map<String, Object>> renderings = objects(Files.newInputStream(folder.resolve("renderings.jsonl")));
        assertThat(renderings).isNotEmpty();
        for (Map<String, Object> expected : renderings) {
            String name = (String) expected.get("template");
            String source = Files.readString(folder.resolve(name)).replace("\r\n", "\n");
            Map<String, Object> variables = (Map<String, Object>) expected.get("variables");
            // A template that is expected to fail must fail in rendering, not in parsing.
            Template.parse(source, name);
            check(source, name, variables, expected);
            check(source.replace("\n", "\r\n"), name, variables, expected);
        }
    }

    @Test
    void damagedTemplatesRenderOrAreRefusedWithALine() throws IOException {
        Map<String, Object> variables = resource("variables.json").getFirst();
        List<Map<String, Object>> cases = resource("cases.jsonl");
        Random random = new Random(1);
        int refused = 0;
        for (int i = 0; i < 5000; i++) {
            String source = (String) cases.get(random.nextInt(cases.size())).get("source");
            int cut = random.nextInt(source.length());
            int copied = random.nextInt(source.length());
            String damaged = source.substring(0, cut)
                    + source.substring(copied, Math.min(source.length(), copied + random.nextInt(6)))
                    + source.substring(Math.min(source.length(), cut + random.nextInt(6)));
            try {
                Template.parse(damaged, "damaged").render(variables);
            } catch (IsomerException e) {
                assertThat(e).as(damaged).hasMessageStartingWith("damaged, line ");
                refused++;
            }
        }
        assertThat(refused).isBetween(1000, 4900);
    }

    private static void check(String source, String name, Map<String, Object> variables, Map<String, Object> expected) {
        if (expected.containsKey("error")) {
            assertThatThrownBy(() -> Template.parse(source, name).render(variables, CLOCK), "%s", expected)
                    .isInstanceOf(IsomerException.class)
                    .hasMessageStartingWith(name + ", line ");
        } else {
            assertThat(Template.parse(source, name).render(variables, CLOCK))
                    .as(name)
                    .isEqualTo(expected.get("text"));
        }
    }

    private static List<Map<String, Object>> resource(String name) throws IOException {
        return objects(ConformanceTest.class.getResourceAsStream(name));
    }

    private static List<Map<String, Object>> objects(InputStream in) throws IOException {
        List<Map<String, Object>> objects = new ArrayList<>();
        try (JsonParser parser = new JsonFactory().createParser(in)) {
            while (parser.nextToken() != null) {
                objects.add(object(parser));
            }
        }
        return objects;
    }

    private static Map<String, Object> object(JsonParser parser) throws IOException {
        Map<String, Object> object = new LinkedHashMap<>();
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            parser.nextToken();
            object.put(key, value(parser));
        }
        return object;
    }

    private static Object value(JsonParser parser) throws IOException {
        return switch (parser.currentToken()) {
            case START_OBJECT -> object(parser);
            case START_ARRAY -> {
                List<Object> items = new ArrayList<>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    items.add(value(parser));
                }
                yield items;
            }
            case VALUE_STRING -> parser.getText();
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            case VALUE_NULL -> null;
            default -> parser.getNumberValue();
        };
    }
}
