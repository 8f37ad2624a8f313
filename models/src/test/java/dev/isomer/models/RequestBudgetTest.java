package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.assertj.core.api.AbstractThrowableAssert;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The work of a request other than its steps, on a model that takes one request. */
@Timeout(120)
class RequestBudgetTest {
    /** It takes more than half of a budget. */
    private static final String COSTLY = "{\"properties\": {\"a\": {\"pattern\": \"a.{15}$\"}}}";

    private static TextModel model;

    @BeforeAll
    static void load(@TempDir Path folder) {
        TinyModel.put(TinyModel.write(folder), "config.json", TinyModel.CONFIG.replace("1024", "65536"));
        model = TextModel.builder().maxRunning(1).maxQueued(0).load(folder);
    }

    @AfterAll
    static void close() {
        model.close();
    }

    private static GenerationOptions.Builder costlyTools(int count) {
        return GenerationOptions.builder()
                .maxTokens(1)
                .tools(IntStream.range(0, count)
                        .mapToObj(i -> Tool.of("f" + i, "", COSTLY).withStrict(true))
                        .toList());
    }

    private static AbstractThrowableAssert<?, ?> assertEnds(GenerationOptions.Builder options, Reason reason) {
        return assertThatThrownBy(() -> model.chat(List.of(Message.user("a")), options.build()))
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    @Test
    void aFormatAndToolsShareOneBudget() {
        assertEnds(costlyTools(1).responseFormat(ResponseFormat.lazyJsonSchema(COSTLY)), Reason.TOO_LONG)
                .hasMessageContainingAll("the tool f0", "the request's other schemas took");
        assertThat(model.activity().toString()).startsWith("0 running, 0 queued");
    }

    /** Uncancelled, these requests would end as too complex. */
    @Test
    void compilingEndsWithTheRequest() {
        AtomicInteger asked = new AtomicInteger();
        assertEnds(costlyTools(128).cancelWhen(() -> asked.incrementAndGet() == 20), Reason.CANCELLED);
        assertEnds(costlyTools(128).timeout(Duration.ofMillis(5)), Reason.TIMED_OUT);
        assertEnds(
                GenerationOptions.builder()
                        .responseFormat(ResponseFormat.lazyJsonSchema("{\"pattern\": \"a.{40}$\"}"))
                        .cancelWhen(() -> asked.incrementAndGet() == 40),
                Reason.CANCELLED);
    }

    /** Uncancelled, these prompts would end as too long. */
    @Test
    void renderingAndTokenizingEndWithTheRequest() {
        String text = "a ".repeat(100_000);
        AtomicInteger asked = new AtomicInteger();
        GenerationOptions options = GenerationOptions.builder()
                .cancelWhen(() -> asked.incrementAndGet() % 4 == 0)
                .build();
        assertThatThrownBy(() -> model.complete(text, options)).hasMessage("The call was cancelled.");
        assertThatThrownBy(() -> model.chat(List.of(Message.user(text)), options))
                .hasMessage("The call was cancelled.");
    }

    @Test
    void aRequestThatCompilesHoldsAPlaceAndOneThatFindsNoneIsNotCompiled() {
        AtomicInteger asked = new AtomicInteger();
        GenerationOptions.Builder first = costlyTools(1).cancelWhen(() -> {
            if (asked.incrementAndGet() < 20) {
                return false;
            }
            assertThat(model.activity().toString()).startsWith("0 running, 1 queued");
            assertEnds(GenerationOptions.builder().responseFormat(ResponseFormat.lazyJsonSchema("{")), Reason.BUSY);
            return true;
        });
        assertEnds(first, Reason.CANCELLED);
    }

    /** The answer has one token, so nothing but its mask can ask after the prompt has been read. */
    @Test
    void findingAMaskEndsWithTheRequest() {
        String wide = IntStream.range(0, 300)
                .mapToObj(i -> "{\"type\": \"string\", \"maxLength\": " + i + "}")
                .collect(Collectors.joining(", ", "{\"anyOf\": [", "]}"));
        AtomicInteger asked = new AtomicInteger();
        AtomicBoolean chosen = new AtomicBoolean();
        assertEnds(
                GenerationOptions.builder()
                        .maxTokens(1)
                        .responseFormat(ResponseFormat.jsonSchema(wide))
                        .logitsListener((_, _) -> chosen.set(true))
                        .cancelWhen(() -> asked.incrementAndGet() == 10),
                Reason.CANCELLED);
        assertThat(chosen).isFalse();
    }
}
