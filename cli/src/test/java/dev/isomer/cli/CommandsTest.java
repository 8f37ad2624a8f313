package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandsTest {
    @TempDir
    Path model;

    @BeforeEach
    void writeModel() {
        TinyModel.write(model);
    }

    @Test
    void runStreamsTheTextThatItReportsAsJson() {
        Outcome streamed = Outcome.of("run", model, "é", "--system", "1", "--tokens", 9, "--ignore-eos");
        JsonObject json = Outcome.of("run", model, "é", "--system", "1", "--tokens", 9, "--ignore-eos", "--json")
                .json();
        assertThat(streamed).isEqualTo(new Outcome(0, json.string("text") + System.lineSeparator(), ""));
        assertThat(json.longs("prompt_ids")).containsExactly(270L, 115L, 49L, 271L, 270L, 117L, 268L, 271L, 270L);
        assertThat(json.longs("ids")).hasSize(9);
        assertThat(json.string("finish_reason")).isEqualTo("max_tokens");
        assertThat(json.number("prefill_tokens_per_s")).isPositive();
        assertThat(json.number("decode_tokens_per_s")).isPositive();
    }

    @Test
    void theDigestIsTheHashOfTheLogitsFile() throws IOException, NoSuchAlgorithmException {
        Path file = Files.write(model.resolve("logits.npy"), new byte[100_000]);
        JsonObject json = Outcome.of("run", model, "x", "--tokens", 3, "--ignore-eos", "--logits", file, "--json")
                .json();
        byte[] bytes = Files.readAllBytes(file);
        assertThat(new String(bytes, 0, 128, StandardCharsets.ISO_8859_1))
                .startsWith("\u0093NUMPY\1\0v\0{'descr': '<f4', 'fortran_order': False, 'shape': (3, 272), } ")
                .endsWith(" \n");
        assertThat(bytes).hasSize(128 + 3 * 272 * 4);
        byte[] hash = MessageDigest.getInstance("SHA-256").digest(Arrays.copyOfRange(bytes, 128, bytes.length));
        assertThat(json.string("digest")).isEqualTo(HexFormat.of().formatHex(hash));
    }

    @Test
    void samplingFlagsReachTheSampler() {
        Function<String, JsonObject> run = flags -> Outcome.of(Stream.concat(
                                Stream.of("run", model, "hi", "--tokens", 40, "--ignore-eos", "--json"),
                                Stream.of(flags.split(" ", -1)))
                        .toArray())
                .json();
        JsonObject greedy = run.apply("--logprobs 2");
        assertThat(greedy.objects("logprobs")).hasSize(40).allSatisfy(token -> {
            assertThat(token.objects("top")).hasSize(2);
            assertThat(token.number("logprob"))
                    .isNegative()
                    .isEqualTo(token.objects("top").getFirst().number("logprob"));
        });
        for (String filter : List.of("--top-k 1", "--top-p 0", "--min-p 1")) {
            assertThat(run.apply("--temperature 9 " + filter).longs("ids")).isEqualTo(greedy.longs("ids"));
        }
        assertThat(run.apply("--repetition-penalty 99").longs("ids"))
                .doesNotHaveDuplicates()
                .isNotEqualTo(greedy.longs("ids"));
        String text = run.apply("--temperature 9").string("text");
        String letter = Character.toString(text.chars()
                .filter(c -> c < 128 && Character.isLetter(c))
                .findFirst()
                .orElseThrow());
        JsonObject stopped = run.apply("--temperature 9 --stop never-said --stop " + letter);
        assertThat(stopped.string("text")).isEqualTo(text.substring(0, text.indexOf(letter)));
        assertThat(stopped.string("finish_reason")).isEqualTo("stop_string");
    }

    @Test
    void flagsReachTheModel() {
        JsonObject plain = generate();
        JsonObject elsewhere = generate("--threads", 3, "--batch", 2, "--target", "jvm-scalar");
        assertThat(elsewhere.string("digest")).isEqualTo(plain.string("digest"));
        assertThat(elsewhere.asMap()).containsEntry("threads", 3L).containsEntry("target", "jvm-scalar");
        assertThat(generate("--kv", "F32").string("digest")).isNotEqualTo(plain.string("digest"));
        assertThat(generate("--temperature", 2, "--seed", 1).longs("ids"))
                .isNotEqualTo(plain.longs("ids"))
                .isNotEqualTo(generate("--temperature", 2, "--seed", 2).longs("ids"));
    }

    private JsonObject generate(Object... flags) {
        Stream<Object> usual = Stream.of("run", model, "hi", "--tokens", 6, "--ignore-eos", "--json");
        return Outcome.of(Stream.concat(usual, Arrays.stream(flags)).toArray()).json();
    }

    @Test
    void aPromptIsTextWhereverItComesFrom() throws IOException {
        Path file = Files.writeString(model.resolve("prompt.txt"), "\uFEFFé\r\nx", StandardCharsets.UTF_16LE);
        assertThat(rawIds("--prompt-file", file)).containsExactly(268L, 10L, 120L);
        assertThat(rawIds("--", "-x")).containsExactly(45L, 120L);
        assertThat(rawIds("@" + file)).startsWith(64L);
        assertThat(rawIds("${x}")).containsExactly(36L, 123L, 120L, 125L);
    }

    private List<Long> rawIds(Object... prompt) {
        Stream<Object> usual = Stream.of("run", model, "--raw", "--tokens", 1, "--json");
        return Outcome.of(Stream.concat(usual, Arrays.stream(prompt)).toArray())
                .json()
                .longs("prompt_ids");
    }

    @Test
    void aFullContextIsANoticeAndNoFailure() {
        Outcome outcome = Outcome.of("run", model, "x", "--raw", "--context", 4, "--ignore-eos", "--json");
        assertThat(outcome.json().longs("ids")).hasSize(3);
        assertThat(outcome.err()).contains("context of 4 tokens is full");
    }

    @Test
    void runStopsWhenNothingReadsItsOutput() {
        PrintStream closed = new PrintStream(OutputStream.nullOutputStream(), true, StandardCharsets.UTF_8);
        closed.close();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        Terminal terminal = new Terminal(closed, new PrintStream(err, true, StandardCharsets.UTF_8));
        assertThat(Main.run(terminal, "run", model.toString(), "x", "--ignore-eos"))
                .isEqualTo(1);
        assertThat(err.toString(StandardCharsets.UTF_8)).hasLineCount(1).contains("standard output");
    }

    @Test
    void tokenizeNeedsOnlyATokenizerOfAnyNameAndAddsNoToken(@TempDir Path other) throws IOException {
        Path texts = TinyModel.put(model, "texts.json", "[\"hello\", \"\", \"a<|im_end|>\"]");
        Path renamed = Files.copy(TinyTokenizer.writeWithStartToken(model), other.resolve("Qwen.JSON"));
        for (Path source : List.of(model, model.resolve("model.safetensors"), renamed)) {
            assertThat(Outcome.of("tokenize", source, "--file", texts, "--json")
                            .json()
                            .list("ids"))
                    .isEqualTo(List.of(List.of(261L), List.of(), List.of(97L, 271L)));
        }
        assertThat(Outcome.of("tokenize", model, "hello x", "y").out().lines()).containsExactly("261 32 120", "121");
        assertThat(Outcome.of("tokenize", model, "hello x", "--offsets").out().lines())
                .containsExactly("261:0-5 32:5-6 120:6-7");
        Path emoji = TinyModel.put(model, "emoji.json", "[\"😀x\", \"\"]");
        assertThat(Outcome.of("tokenize", model, "--file", emoji, "--offsets", "--json")
                        .json()
                        .list("offsets"))
                .hasToString("[[[0, 2], [0, 2], [0, 2], [0, 2], [2, 3]], []]");
    }

    @Test
    void demoGivesOneDigestFromDifferentDivisionsOfTheWork() {
        JsonObject json = Outcome.of("demo", "--threads", 3, "--json").json();
        assertThat(json.bool("identical")).isTrue();
        assertThat(json.objects("runs"))
                .map(run -> run.objects("regions").getLast().integer("tasks"))
                .containsExactly(3, 1, 2);
        assertThat(Outcome.of("demo").out())
                .contains(
                        "sequential",
                        "region attention",
                        "identical",
                        json.objects("runs").getFirst().string("digest"));
    }

    @Test
    void doctorListsUsableTargetsButNotTheInterpreter() {
        JsonObject json = Outcome.of("doctor", "--json").json();
        assertThat(json.strings("targets"))
                .startsWith(Target.best().name())
                .contains("jvm")
                .doesNotContain("reference");
        assertThat(json.strings("targets").size()
                        + json.object("unavailable").keys().size())
                .isEqualTo(Target.all().size() - 1 + Backends.GPUS.size());
        assertThat(Outcome.of("doctor").out()).contains(json.string("cpu"), "avx512", "(the default)");
    }

    @Test
    void doctorChecksEveryUsableTarget() {
        JsonObject json = Outcome.of("doctor", "--check", "--json").json();
        assertThat(json.object("check").keys()).containsExactlyElementsOf(json.strings("targets"));
        for (String target : json.strings("targets")) {
            assertThat(json.object("check").object(target).integer("kernels")).isGreaterThan(100);
            assertThat(json.object("check").object(target).strings("differences"))
                    .isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ' ',
            value = {"matmul 5,7,3 210", "attention 2,4,2,3,5,8 3840", "conv2d 1,3,9,9,8,3,2,0 6912"})
    void benchCountsAnOpsWorkAndGivesOneDigest(String op, String shape, double flops) {
        JsonObject json = Outcome.of("bench", "--op", op, "--shape", shape, "--repeat", 3, "--json")
                .json();
        assertThat(json.number("gflops") * json.number("median_ms") * 1e6).isCloseTo(flops, withinPercentage(0.001));
        Workload work = Workload.of(op, shape);
        String unwritten = work.output().digest();
        try (Context interpreter =
                Context.builder().target(Target.named("reference")).build()) {
            work.run(interpreter);
        }
        assertThat(json.string("digest")).isEqualTo(work.output().digest()).isNotEqualTo(unwritten);
    }

    @ParameterizedTest
    @CsvSource({"0", "20"})
    void benchTimesAModel(int depth) {
        JsonObject json = Outcome.of("bench", model, "--prefill", 20, "--decode", 1, "--depth", depth, "--json")
                .json();
        // A step that was left out of the timing would give a rate of 10⁹.
        assertThat(json.number("prefill_tokens_per_s")).isStrictlyBetween(0.0, 1e9);
        assertThat(json.number("decode_tokens_per_s")).isStrictlyBetween(0.0, 1e9);
    }

    @Test
    void benchMeasuresTheMachine() {
        JsonObject json =
                Outcome.of("bench", "--limits", "--threads", 2, "--json").json();
        // No two cores come near these bounds, but a loop that the compiler had removed would pass them.
        assertThat(json.number("byte_gops")).isPositive();
        assertThat(json.number("fma_gflops")).isStrictlyBetween(0.0, 2000.0);
        assertThat(json.number("read_gb_per_s")).isStrictlyBetween(0.0, 2000.0);
    }

    @ParameterizedTest
    @CsvSource({"run, --prompt-file", "tokenize, --file", "demo, --threads", "bench, --limits", "doctor, --json"})
    void everyCommandHasHelp(String command, String flag) {
        assertThat(Outcome.of("--help").out()).contains(command);
        assertThat(Outcome.of(command, "--help").out()).contains("isomer " + command, flag);
    }

    @Test
    void aDownloadDrawsABarOnStandardError() {
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        PrintStream out = new PrintStream(OutputStream.nullOutputStream(), true, StandardCharsets.UTF_8);
        try (DownloadBar bar = new DownloadBar(new Terminal(out, new PrintStream(err, true, StandardCharsets.UTF_8)))) {
            bar.progress("config.json", 10, -1);
            bar.progress("config.json", 861, 861);
            bar.progress("model.safetensors", 100L << 20, 256L << 20);
            bar.progress("model.safetensors", 256L << 20, 256L << 20);
        }
        assertThat(err.toString(StandardCharsets.UTF_8))
                .contains("config.json 100%", "model.safetensors 100%", "256/256 MiB");
    }
}
