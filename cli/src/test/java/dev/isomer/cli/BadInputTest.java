package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.TinyModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bad input gets status 2 and one line that names the cause. */
class BadInputTest {
    @TempDir
    Path model;

    @BeforeEach
    void writeModel() {
        TinyModel.write(model);
    }

    @Test
    void aMissingModelIsNamed() {
        Outcome.of("run", model.resolve("absent"), "x").isRefusedWith(model.resolve("absent") + " does not exist");
    }

    @ParameterizedTest
    @ValueSource(strings = {"config.json", "tokenizer.json", "model.safetensors"})
    void aMissingFileIsNamed(String name) throws IOException {
        Files.delete(model.resolve(name));
        Outcome.of("run", model, "x").isRefusedWith(model.toString(), name);
    }

    @ParameterizedTest
    @ValueSource(strings = {"config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"})
    void aFileThatIsCutShortIsNamed(String name) throws IOException {
        byte[] whole = Files.readAllBytes(model.resolve(name));
        Files.write(model.resolve(name), Arrays.copyOf(whole, whole.length / 2));
        Outcome.of("run", model, "x").isRefusedWith(model.resolve(name).toString(), "cut short");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "llama"      | "mamba"                                   | mamba;architecture
            ForCausalLM  | ForSequenceClassification                 | LlamaForSequenceClassification
            1e-5         | 1, "rope_scaling": {"rope_type": "yarn"}  | rope_scaling;yarn
            size": 52    | size": 64                                 | model.layers.0.mlp.gate_proj.weight;[52, 40];[64, 40]
            layers": 2   | layers": 3                                | model.safetensors;model.layers.2.input_layernorm.weight
            """)
    void aConfigThatIsUnsupportedOrAtOddsWithTheWeightsIsExplained(String from, String to, String words) {
        TinyModel.put(model, "config.json", TinyModel.CONFIG.replace(from, to));
        Outcome.of("run", model, "x").isRefusedWith(words.split(";", -1));
    }

    @Test
    void aPromptLongerThanTheContextGivesBothNumbersAndWritesNoLogits() {
        Path logits = TinyModel.put(model, "earlier.npy", "kept");
        Outcome.of("run", model, "x".repeat(1500), "--raw", "--logits", logits)
                .isRefusedWith("1500 tokens", "holds " + TinyModel.POSITIONS);
        assertThat(logits).hasContent("kept");
    }

    @Test
    void anEmptyPromptFileIsNamed() {
        Outcome.of("run", model, "--prompt-file", TinyModel.put(model, "p.txt", ""))
                .isRefusedWith("p.txt is empty");
    }

    @Test
    void tokenizeNamesAnItemThatIsNoString() {
        Outcome.of("tokenize", model, "--file", TinyModel.put(model, "t.json", "[\"a\", 2]"))
                .isRefusedWith("t.json", "item 2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            walk                                       | walk;The commands are run, score, verify, embed, rerank, classify, transcribe, tokenize, infer
            run                                        | MODEL;isomer run --help
            run M --json                               | --json;PROMPT or --prompt-file
            run M x --logprobs 2                       | --logprobs;--json
            run M x --logprobs 101 --json              | alternatives;101
            run M x --top-k -1                         | Top-k;-1
            run M x --top-p 1.5                        | Top-p;1.5
            run M x --min-p NaN                        | Min-p;NaN
            run M x --repetition-penalty 0             | repetition penalty;0
            run M x --stop=                            | stop string
            run M x --prefix-cache -1                  | prefix cache;-1
            run M x --prompt-file M/config.json        | not both
            run M --prompt-file M/absent.txt           | absent.txt does not exist
            run M x --raw --system s                   | --system;--raw
            run M x --tokens many                      | --tokens;many
            run M x --tokens 0                         | tokens;at least 1
            run M x --temperature -1                   | temperature;-1
            run M x --kv q8                            | --kv;q8
            run M x --threads 0                        | --threads;0
            run M x --target z80                       | z80;jvm
            run M x --context 5000                     | 5000;1024
            run M x --logits M/absent/l.npy            | no folder
            run M x --trace M/absent/t.json            | t.json;no folder
            demo --trace M                             | it is a folder
            tokenize M                                 | TEXT;--file
            tokenize M --file M/config.json            | config.json;array of strings
            bench                                      | MODEL, --op and --limits
            bench M --prefill 2000                     | 2001;1024
            bench --op conv --shape 1                  | conv;matmul, attention or conv2d
            bench --op matmul --shape 1,2              | M,N,K;1,2
            bench --op matmul --shape 1,2,x            | M,N,K;1,2,x
            bench --op matmul --shape 1,2,3 --kv f32   | --kv does not apply
            bench --op attention --shape 1,4,3,2,5,8   | [1, 4, 2, 8];[1, 3, 5, 8]
            """)
    void aMistakeOnTheCommandLineIsNamed(String line, String words) {
        Object[] arguments = Arrays.stream(line.split(" ", -1))
                .map(word -> word.startsWith("M") ? model + word.substring(1) : word)
                .toArray();
        Outcome.of(arguments).isRefusedWith(words.split(";", -1));
    }
}
