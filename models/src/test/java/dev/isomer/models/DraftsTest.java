package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.testing.Targets;
import dev.isomer.models.generation.DraftPolicy;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.memory.Digest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Drafts change nothing that a caller sees but the speed and their own counts. Their lengths here are fixed, and not timed. */
@Timeout(180)
class DraftsTest {
    private static final String ATTENTION = "llama3";
    private static final String WINDOWS = "gemma4";
    private static final String HYBRID = "granitemoehybrid-mamba";
    private static final String SCHEMA = """
            {"type": "object", "required": ["temperature", "switches"], "additionalProperties": false, "properties": {
             "temperature": {"enum": ["freezing", "boiling"]},
             "switches": {"type": "array", "minItems": 3, "maxItems": 5, "items": {"type": "boolean"}}}}""";
    private static final List<Message> CHAT = List.of(Message.user("hello"));
    private static final int[] ROWS = {8, 1, 3};
    private static final DraftPolicy LONGEST = (_, most, _, _) -> most;

    @AutoClose
    private static final Context CONTEXT = context().build();

    @TempDir
    Path folder;

    /** A generation, and all that its caller has heard and been given. */
    private record Seen(Generation answer, List<String> events) {}

    private interface Call extends BiFunction<GenerationOptions, Consumer<String>, Generation> {}

    private static Seen watch(GenerationOptions options, Call call) {
        List<String> events = new ArrayList<>();
        GenerationOptions heard = options.toBuilder()
                .logProbabilities(2)
                .logProbabilitiesListener(token -> events.add(token.id() + " " + token.logProbability() + " "
                        + token.alternatives().getLast().logProbability()))
                .logitsListener((_, logits) -> {
                    Digest digest = new Digest();
                    while (logits.hasRemaining()) {
                        digest.add(logits.get());
                    }
                    events.add(digest.finish());
                })
                .reasoningListener(piece -> events.add("thought " + piece))
                .toolCallListener(piece -> events.add("call " + piece))
                .build();
        Generation answer = call.apply(heard, piece -> events.add("text " + piece));
        events.add(Arrays.toString(answer.ids()) + answer.finishReason() + answer.text() + answer.toolCalls());
        return new Seen(answer, events);
    }

    private static Seen complete(TextModel model, int[] prompt, GenerationOptions options) {
        return watch(options, (heard, onText) -> model.complete(prompt, heard, onText));
    }

    private static Seen chat(TextModel model, List<Message> messages, GenerationOptions options) {
        return watch(options, (heard, onText) -> model.chat(messages, heard, onText));
    }

    private static Context.Builder context() {
        return Context.builder().target(Targets.chosen()).schedule(Schedule.sequential());
    }

    private static TextModel.Builder plain() {
        return TextModel.builder().context(CONTEXT).draft(Drafting.OFF);
    }

    private static TextModel.Builder drafting() {
        AtomicInteger step = new AtomicInteger();
        return plain().draftPolicy((_, most, _, _) -> Math.min(most, ROWS[step.getAndIncrement() % ROWS.length]));
    }

    private static int[] ids(int seed, int count) {
        return new SplittableRandom(seed).ints(count, 0, 256).toArray();
    }

    private static int[] joined(int[] first, int[] second) {
        return IntStream.concat(Arrays.stream(first), Arrays.stream(second)).toArray();
    }

    private static GenerationOptions.Builder tokens(int count) {
        return GenerationOptions.builder().maxTokens(count).ignoreEndTokens(true);
    }

    private static void assertSameThoughDrafted(Seen drafted, Seen plain) {
        assertThat(drafted.events()).isEqualTo(plain.events());
        assertThat(plain.answer().drafted()).isZero();
        assertThat(drafted.answer().accepted())
                .isPositive()
                .isLessThan(drafted.answer().drafted());
    }

    @ParameterizedTest
    @ValueSource(strings = {ATTENTION, WINDOWS, HYBRID})
    void tokensLogProbabilitiesAndDigestsAreTheSameWithDraftsOnAndOff(String name) {
        Path path = SeededModel.write(name, folder);
        try (TextModel off = plain().load(path);
                TextModel on = drafting().load(path)) {
            // Every token has stood before another, so there is always a guess, and the first ones are wrong.
            int[] prompt = joined(IntStream.range(0, off.vocabularySize()).toArray(), new int[] {7, 7, 9, 7});
            int rejected = 0;
            for (GenerationOptions.Builder options : List.of(
                    tokens(120),
                    tokens(120).temperature(0.8).topK(2).topP(0.99).seed(7),
                    tokens(120).repetitionPenalty(1.02).presencePenalty(0.01).frequencyPenalty(0.005))) {
                Seen drafted = complete(on, prompt, options.build());
                assertThat(drafted.events())
                        .isEqualTo(complete(off, prompt, options.build()).events());
                assertThat(drafted.answer().accepted()).isPositive();
                rejected += drafted.answer().drafted() - drafted.answer().accepted();
            }
            assertThat(rejected).isPositive();
        }
    }

    @Test
    void aLimitOrAStopStringEndsAnAnswerInTheMiddleOfADraft() {
        Path path = ScriptedModel.write(folder);
        List<Message> quoting = List.of(Message.user("<think>Let me see.</think>One moment<tool_call>"));
        try (TextModel off = plain().load(path);
                TextModel on = plain().draftPolicy(LONGEST).load(path)) {
            GenerationOptions stopping =
                    GenerationOptions.builder().stopStrings(List.of("mom")).build();
            Seen stopped = chat(on, quoting, stopping);
            assertSameThoughDrafted(stopped, chat(off, quoting, stopping));
            assertThat(stopped.answer().finishReason()).isEqualTo(FinishReason.STOP_STRING);
            GenerationOptions brief = GenerationOptions.builder()
                    .reasoningBudget(1)
                    .tools(List.of(Tool.of("weather", "", "{}")))
                    .build();
            assertThat(chat(on, quoting, brief).events())
                    .isEqualTo(chat(off, quoting, brief).events());
            for (int most = 1; most < 10; most++) {
                assertThat(chat(on, quoting, tokens(most).build()).events())
                        .isEqualTo(chat(off, quoting, tokens(most).build()).events());
            }
        }
    }

    @Test
    void whatASchemaOrAToolForcesIsDraftedThoughTheTextHasNotHadIt() {
        Path path = TinyModel.write(folder);
        try (TextModel off = plain().load(path);
                TextModel on = plain().draftPolicy(LONGEST).load(path)) {
            for (GenerationOptions.Builder options : List.of(
                    GenerationOptions.builder().responseFormat(ResponseFormat.jsonSchema(SCHEMA)),
                    GenerationOptions.builder()
                            .tools(List.of(Tool.of("thermostat", "", SCHEMA)))
                            .toolChoice(ToolChoice.named("thermostat"))
                            .temperature(1))) {
                Seen drafted = chat(on, CHAT, options.build());
                assertSameThoughDrafted(drafted, chat(off, CHAT, options.build()));
                assertThat(drafted.answer().accepted()).isGreaterThan("temperature".length());
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {ATTENTION, HYBRID})
    void aDraftStopsAtTheEndOfTheContextAndOfTheCache(String name) {
        Path path = SeededModel.write(name, folder);
        for (UnaryOperator<TextModel.Builder> limit : List.<UnaryOperator<TextModel.Builder>>of(
                model -> model.contextLength(131), model -> model.maxCacheTokens(128))) {
            try (TextModel off = limit.apply(plain()).load(path);
                    TextModel on = limit.apply(plain().draftPolicy(LONGEST)).load(path)) {
                Seen full = complete(on, ids(1, 9), tokens(999).build());
                assertThat(full.answer().finishReason()).isEqualTo(FinishReason.CONTEXT_FULL);
                assertThat(full.events())
                        .isEqualTo(complete(off, ids(1, 9), tokens(999).build()).events());
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {ATTENTION, WINDOWS, HYBRID})
    void aLaterTurnGoesOnFromThePagesThatDraftsFilled(String name) {
        Path path = SeededModel.write(name, folder);
        try (TextModel off = plain().prefixCache(0).load(path);
                TextModel on = drafting().load(path)) {
            int[] first = complete(on, ids(2, 20), tokens(120).build()).answer().ids();
            int[] prompt = joined(joined(ids(2, 20), first), ids(3, 5));
            Seen next = complete(on, prompt, tokens(20).build());
            assertThat(next.answer().cachedTokens()).isEqualTo(128);
            assertThat(next.events())
                    .isEqualTo(complete(off, prompt, tokens(20).build()).events());
        }
    }

    @Test
    void aDraftEndsWhereLongRopeChangesItsAngles() {
        Path path = SeededModel.write("phi3-longrope-long", folder);
        try (TextModel off = plain().load(path);
                TextModel on = plain().draftPolicy(LONGEST).load(path)) {
            assertThat(complete(on, ids(1, 123), tokens(12).build()).events())
                    .isEqualTo(complete(off, ids(1, 123), tokens(12).build()).events());
        }
    }

    @Test
    void draftsGetShorterAsOtherRequestsFillTheStep() {
        try (TextModel model = plain().draftPolicy(LONGEST).load(TinyModel.write(folder))) {
            List<Integer> drafted = new ArrayList<>();
            nest(model, 5, drafted);
            // The innermost call ends first. It has four others beside it, and the outermost none.
            assertThat(drafted.getFirst()).isZero();
            assertThat(drafted.get(1)).isBetween(1, 8);
            assertThat(drafted.getLast()).isGreaterThanOrEqualTo(7);
        }
    }

    /** Makes so many calls, each from the first token of the one before. */
    private static void nest(TextModel model, int calls, List<Integer> drafted) {
        GenerationOptions options = tokens(9)
                .logitsListener((_, _) -> {
                    if (calls > 1 && drafted.isEmpty()) {
                        nest(model, calls - 1, drafted);
                    }
                })
                .build();
        drafted.add(model.complete(ids(calls, 1), options, _ -> {}).drafted());
    }

    @Test
    void aCallThatIsCancelledWithinADraftHearsNoMoreAndLeavesNoGuessInTheCache() {
        try (TextModel model = plain().draftPolicy(LONGEST).load(SeededModel.write(ATTENTION, folder))) {
            AtomicInteger heard = new AtomicInteger();
            GenerationOptions options = tokens(99)
                    .logitsListener((_, _) -> heard.incrementAndGet())
                    .cancelWhen(() -> heard.get() == 2)
                    .build();
            // The draft's step fills the first page, of which the answer reaches only a part.
            assertThatThrownBy(() -> model.complete(ids(4, 60), options, _ -> {}))
                    .isInstanceOf(IsomerException.class)
                    .hasMessage("The call was cancelled.");
            assertThat(heard).hasValue(2);
            assertThat(model.activity().cacheTokens()).isZero();
        }
    }

    @ParameterizedTest
    @CsvSource({ATTENTION + ", 11", HYBRID + ", 999"})
    void concurrentCallersGetTheirOwnAnswersWhetherOrNotSomeMustGiveWay(String name, int pages) {
        Path path = SeededModel.write(name, folder);
        GenerationOptions options = tokens(330).temperature(0.5).topK(2).build();
        try (TextModel off = plain().load(path);
                TextModel on = drafting().maxCacheTokens(pages * 64).load(path)) {
            List<CompletableFuture<Seen>> calls = IntStream.range(0, 4)
                    .mapToObj(seed -> CompletableFuture.supplyAsync(
                            () -> complete(on, ids(seed, 40 + seed), options), Thread.ofPlatform()::start))
                    .toList();
            int accepted = 0;
            for (int seed = 0; seed < calls.size(); seed++) {
                Seen seen = calls.get(seed).join();
                assertThat(seen.events())
                        .isEqualTo(complete(off, ids(seed, 40 + seed), options).events());
                accepted += seen.answer().accepted();
            }
            assertThat(accepted).isPositive();
            assertThat(on.activity().running()).isZero();
        }
    }

    @Test
    void aDraftPushesNoKeptPromptOutOfAFullCache() {
        try (TextModel model = plain().draftPolicy(LONGEST).maxCacheTokens(128).load(TinyModel.write(folder))) {
            var _ = complete(model, ids(1, 70), tokens(1).build());
            AtomicInteger heard = new AtomicInteger();
            GenerationOptions options = tokens(60)
                    .logitsListener((_, _) -> heard.incrementAndGet())
                    .cancelWhen(() -> heard.get() == 2)
                    .build();
            // Its text ends within its first page, which a whole draft would pass.
            assertThatThrownBy(() -> model.complete(ids(2, 60), options, _ -> {}))
                    .hasMessage("The call was cancelled.");
            assertThat(complete(model, ids(1, 70), tokens(1).build()).answer().cachedTokens())
                    .isEqualTo(64);
        }
    }

    @Test
    void aDraftThatPassesTheCapOnMemoryIsLeftOutAndItsWorkspaceGivesWayEvenInAStrictContext() {
        Path path = TinyModel.write(folder);
        try (Context capped = context().memoryLimit(64 << 20).strict().build();
                TextModel off = plain().context(capped).load(path);
                TextModel on = plain().context(capped).draftPolicy(LONGEST).load(path)) {
            GenerationOptions options = tokens(20).build();
            List<String> expected = complete(off, ids(5, 1), options).events();
            var _ = complete(on, ids(5, 1), tokens(2).build());
            try (var _ = allBut(0, capped)) {
                Seen cramped = complete(on, ids(5, 1), options);
                assertThat(cramped.events()).isEqualTo(expected);
                assertThat(cramped.answer().drafted()).isZero();
            }
            assertThat(complete(on, ids(5, 1), options).answer().drafted()).isPositive();
            long before = capped.memoryInUse();
            List<String> longer = complete(off, ids(6, 20), tokens(1).build()).events();
            try (var _ = allBut(capped.memoryInUse() - before - 1, capped)) {
                assertThat(complete(on, ids(6, 20), tokens(1).build()).events()).isEqualTo(longer);
            }
        }
    }

    private static MemoryBlock allBut(long bytes, Context capped) {
        return capped.allocate("the rest", capped.memoryLimit() - capped.memoryInUse() - bytes);
    }
}
