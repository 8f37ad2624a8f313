package dev.isomer.cli;

import dev.isomer.models.FinishReason;
import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer run}. */
@Command(
        name = "run",
        description = "Generate text with a language model. With no prompt, chat with it.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class RunCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "MODEL", description = ModelOptions.MODEL)
    String name = "";

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "PROMPT",
            description =
                    "The user's message, in quotes. Piped text goes before it. Put -- before one that starts with a dash.")
    @Nullable
    String prompt;

    @Option(names = "--prompt-file", paramLabel = "F", description = PromptText.FILE)
    @Nullable
    Path promptFile;

    @Option(names = "--raw", description = "Continue the prompt as it is, with no chat template.")
    boolean raw;

    @Option(names = "--system", paramLabel = "TEXT", description = "A system message to put before the prompt.")
    @Nullable
    String system;

    @Mixin
    final SamplingOptions sampling = new SamplingOptions();

    @Mixin
    final ThinkOptions thinking = new ThinkOptions();

    @Option(
            names = "--logprobs",
            paramLabel = "N",
            description = "With --json, give each token's log-probability and its N likeliest alternatives.")
    @Nullable
    Integer alternatives;

    @Option(
            names = "--logits",
            paramLabel = "F.npy",
            converter = OutputFile.StreamedNpy.class,
            description = "Write the logits, a row for each generated token.")
    @Nullable
    OutputFile logitsFile;

    @Mixin
    final ModelOptions loading = new ModelOptions();

    @Mixin
    final DraftOptions drafts = new DraftOptions();

    @Option(
            names = "--prefix-cache",
            paramLabel = "N",
            description = "Tokens of earlier turns that the cache may grow to keep; 0 reuses none. Default: 4096.")
    @Nullable
    Integer prefixTokens;

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Mixin
    final TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print one JSON object in place of the streamed text.")
    boolean json;

    private final Terminal terminal;

    RunCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (raw && system != null) {
            throw Flags.invalid("--system needs the chat template, which --raw leaves out.");
        }
        GenerationOptions.Builder options = sampling.over(thinking.options(raw));
        if (alternatives != null) {
            if (!json) {
                throw Flags.invalid("--logprobs needs --json.");
            }
            options.logProbabilities(alternatives);
        }
        List<Message> opening = system == null ? List.of() : List.of(Message.system(Flags.text(system)));
        if (prompt == null && promptFile == null && !raw && !json && logitsFile == null) {
            chat(opening, options.build());
        } else {
            String ifNone = (raw ? "--raw" : json ? "--json" : "--logits")
                    + " needs piped text, a PROMPT or --prompt-file. Without one, run opens a chat.";
            answer(opening, PromptText.read(terminal, prompt, promptFile, ifNone), options);
        }
    }

    private TextModel load(Context context) {
        return loading.load(name, context, terminal, builder -> {
            builder.draft(drafts.drafting());
            return prefixTokens == null ? builder : builder.prefixCache(prefixTokens);
        });
    }

    private void chat(List<Message> opening, GenerationOptions options) {
        tuning.run(machine, terminal, context -> {
            try (TextModel model = load(context)) {
                thinking.noticeIfUnable(model, terminal);
                new Chat(model, sampling.over(model.recommended(options)), opening, terminal).run();
            }
        });
    }

    private void answer(List<Message> opening, String text, GenerationOptions.Builder options) {
        List<Message> messages = new ArrayList<>(opening);
        messages.add(Message.user(text));
        tuning.run(machine, terminal, context -> {
            try (TextModel model = load(context);
                    LogitsLog logits = new LogitsLog(json, logitsFile)) {
                thinking.noticeIfUnable(model, terminal);
                AnswerPrinter printer = new AnswerPrinter(terminal);
                GenerationOptions all = options.logitsListener(logits)
                        .reasoningListener(json ? _ -> {} : printer::thought)
                        .build();
                Consumer<String> onText = json ? _ -> {} : printer::text;
                Generation answer = raw ? model.complete(text, all, onText) : model.chat(messages, all, onText);
                if (json) {
                    report(context, all, answer, logits.digest());
                } else {
                    printer.end(answer);
                }
                noticeIfFull(answer, model, terminal);
            }
        });
    }

    static void noticeIfFull(Generation answer, TextModel model, Terminal terminal) {
        if (answer.finishReason() == FinishReason.CONTEXT_FULL) {
            terminal.notice(
                    "The answer stops here because the context of " + model.contextLength() + " tokens is full.");
        }
    }

    private void report(Context context, GenerationOptions options, Generation answer, String digest) {
        Map<String, Object> result = MachineOptions.result(context);
        RunSettings settings = new RunSettings(raw, options, loading.cacheType, loading.contextLength);
        result.putAll(RunRecord.json(settings, answer, digest));
        result.put("drafted", answer.drafted());
        result.put("accepted", answer.accepted());
        result.put("prefill_tokens_per_s", Timing.rate(answer.promptIds().length, answer.prefillTime()));
        result.put("decode_tokens_per_s", Timing.rate(answer.ids().length - 1, answer.decodeTime()));
        terminal.json(result);
    }
}
