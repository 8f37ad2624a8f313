package dev.isomer.models;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.ResourceFolder;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.generation.Admission;
import dev.isomer.models.generation.DraftPolicy;
import dev.isomer.models.generation.MeasuredPolicy;
import dev.isomer.models.generation.SharedDecoder;
import dev.isomer.models.sampling.RecommendedSampling;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.lifetime.Lifetime;
import dev.isomer.tensor.Context;
import dev.isomer.text.Tokenizer;
import dev.isomer.text.chat.ChatMessage;
import dev.isomer.text.chat.Prompt;
import dev.isomer.text.chat.Prompts;
import dev.isomer.text.chat.TextFormat;
import dev.isomer.text.grammar.GrammarBudget;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A language model that generates text.
 *
 * <pre>{@code
 * try (var model = TextModel.load("HuggingFaceTB/SmolLM2-135M-Instruct")) {
 *     model.chat("Why is the sky blue?", System.out::print);
 * }
 * }</pre>
 *
 * <p>Any number of threads may call one model at once, and each gets the answer that it would get alone, though
 * they share steps and, within a {@linkplain GenerationOptions.Builder#cacheScope scope}, the cached beginnings of prompts. A callback
 * runs on the thread that made the call, or on a {@link PendingGeneration}'s own, and others do not wait for a slow one.
 * It gets whole characters, never an empty piece,
 * and an exception from it ends that call and is rethrown unchanged. Interrupting a caller cancels its call.
 *
 * <p>Every refusal is an {@link IsomerException}.
 */
public final class TextModel implements AutoCloseable {
    private final Lifetime lifetime;
    private final TextFormat format;
    private final SharedDecoder decoder;
    private final @Nullable DraftPolicy drafts;
    private final Prompts prompts;
    private final int contextLength;

    TextModel(
            Lifetime lifetime,
            TextFormat format,
            SharedDecoder decoder,
            @Nullable DraftPolicy drafts,
            int contextLength) {
        this.lifetime = lifetime;
        this.format = format.within(contextLength);
        this.decoder = decoder;
        this.drafts = drafts;
        this.prompts = new Prompts(this.format, decoder.vocabulary());
        this.contextLength = contextLength;
    }

    /** Loads a model with the default options, as {@link Builder#load(String)} does. */
    public static TextModel load(String model) {
        return builder().load(model);
    }

    /** Loads the model in a GGUF file, in a folder, or beside a file of weights, with the default options. */
    public static TextModel load(Path model) {
        return builder().load(model);
    }

    /** Returns a builder that starts from the default options. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the most tokens in a prompt and its answer together. */
    public int contextLength() {
        return contextLength;
    }

    /** Returns the number of logits in a step. Every id is below it. */
    public int vocabularySize() {
        return decoder.vocabulary();
    }

    /** Returns the model's tokenizer, which still works once the model is closed. */
    public Tokenizer tokenizer() {
        return format.tokenizer().asTokenizer();
    }

    /** Returns the number of tokens in the prompt that {@code chat} would make of a conversation. */
    public int countTokens(List<Message> messages) {
        return countTokens(messages, GenerationOptions.defaults());
    }

    /** Returns the number of tokens in the prompt of a conversation, with what the options' tools and reasoning add to it. */
    public int countTokens(List<Message> messages, GenerationOptions options) {
        return promptIds(messages, options).length;
    }

    /** Returns the ids of the prompt that {@code chat} would make of a conversation, whether or not they fit the context. */
    public int[] promptIds(List<Message> messages, GenerationOptions options) {
        return during(() -> format.within(Integer.MAX_VALUE)
                .chat(forChat(messages), options.toolUse().shown(), options.chat()));
    }

    /** Returns the ids that {@code complete} would read for a text, with the start token if the model has one. */
    public int[] promptIds(String prompt) {
        return during(() -> format.within(Integer.MAX_VALUE).raw(prompt));
    }

    /** Returns whether the model's chat template provides for thoughts before an answer. It refuses a model that cannot chat. */
    public boolean reasons() {
        return format.reasons();
    }

    /**
     * Returns {@code base} with the sampling settings that the model's files recommend in place of its own: the temperature,
     * top-k, top-p, min-p and the repetition penalty. No call uses them unless it is given them.
     */
    public GenerationOptions recommended(GenerationOptions base) {
        return base.with(RecommendedSampling.over(base.sampling(), format.generationSettings()));
    }

    /** Answers one message from the user, with the default options. */
    public Generation chat(String message) {
        return chat(message, _ -> {});
    }

    /** Answers one message from the user, with the default options, and streams the text. */
    public Generation chat(String message, Consumer<? super String> onText) {
        return chat(List.of(Message.user(message)), GenerationOptions.defaults(), onText);
    }

    /** Answers a conversation, written out by the model's chat template. */
    public Generation chat(List<Message> messages, GenerationOptions options) {
        return chat(messages, options, _ -> {});
    }

    /** Answers a conversation, written out by the model's chat template, and streams the text. */
    public Generation chat(List<Message> messages, GenerationOptions options, Consumer<? super String> onText) {
        return generate(budget -> chatPrompt(messages, options, budget), options, onText);
    }

    /** Continues a text, with no chat template. */
    public Generation complete(String prompt, GenerationOptions options) {
        return complete(prompt, options, _ -> {});
    }

    /** Continues a text, with no chat template, and streams what follows it. */
    public Generation complete(String prompt, GenerationOptions options, Consumer<? super String> onText) {
        return generate(
                budget -> rawPrompt(format.checking(budget::check).raw(prompt), options, budget), options, onText);
    }

    /** Continues exactly these ids, with nothing put before them, and streams what follows. */
    public Generation complete(int[] promptIds, GenerationOptions options, Consumer<? super String> onText) {
        return generate(budget -> rawPrompt(promptIds.clone(), options, budget), options, onText);
    }

    /**
     * Starts what {@link #chat} does, on a thread of its own. The prompt is made and the schemas are compiled first, on the
     * caller's thread, so a full queue or a bad request is refused by this call.
     */
    public PendingGeneration startChat(
            List<Message> messages, GenerationOptions options, Consumer<? super String> onText) {
        return start(budget -> chatPrompt(messages, options, budget), options, onText);
    }

    /** Starts to continue a text, as {@link #startChat} starts an answer. */
    public PendingGeneration startCompletion(
            String prompt, GenerationOptions options, Consumer<? super String> onText) {
        return start(budget -> rawPrompt(format.checking(budget::check).raw(prompt), options, budget), options, onText);
    }

    /** Starts to continue exactly these ids, as {@link #startChat} starts an answer. */
    public PendingGeneration startCompletion(
            int[] promptIds, GenerationOptions options, Consumer<? super String> onText) {
        return start(budget -> rawPrompt(promptIds.clone(), options, budget), options, onText);
    }

    /** Returns the log-probability of each token of a text after the first, with no alternatives. */
    public TextScore score(String text) {
        return score(text, GenerationOptions.defaults());
    }

    /**
     * Returns the log-probability of each token of a text after the first, with the bits that generating that token would report.
     * The text has the tokens that {@link #complete} would read, and may fill the context.
     *
     * @param options their number of {@linkplain GenerationOptions.Builder#logProbabilities alternatives}, the listener of {@link
     *     GenerationOptions.Builder#scorePrompt}, the cancellation, the timeout and the cache's scope apply. The others shape an
     *     answer, and there is none
     */
    public TextScore score(String text, GenerationOptions options) {
        return score(call -> format.checking(call::requireWanted).raw(text), options);
    }

    /** Scores exactly these ids, with nothing put before them, as {@link #score(String, GenerationOptions)} does a text. */
    public TextScore score(int[] ids, GenerationOptions options) {
        return score(_ -> ids.clone(), options);
    }

    private TextScore score(Function<ModelCall, int[]> ids, GenerationOptions options) {
        return during(() -> {
            try (ModelCall call = new ModelCall(decoder, options)) {
                call.requireWanted();
                return new Scorer(format, options).scoreText(call, ids.apply(call), contextLength);
            }
        });
    }

    /**
     * Checks that a record is exactly what {@link #chat} gives for its prompt's ids and these options. It reads the recorded tokens
     * as fast as a prompt, and stops at the first that differs. The options' listeners hear what they would of generating.
     */
    public Verification verifyChat(RecordedAnswer recorded, GenerationOptions options) {
        return verify(budget -> chatPrompt(recorded.promptIds(), options, budget), recorded, options);
    }

    /** Checks a record of what {@link #complete} gave, as {@link #verifyChat} does that of a chat. */
    public Verification verifyCompletion(RecordedAnswer recorded, GenerationOptions options) {
        return verify(budget -> rawPrompt(recorded.promptIds(), options, budget), recorded, options);
    }

    private Verification verify(
            Function<GrammarBudget, Prompt> prompt, RecordedAnswer recorded, GenerationOptions options) {
        return during(() -> new Request(format, decoder, contextLength, prompt, options, _ -> {}).verify(recorded));
    }

    /** Returns the UTF-8 bytes that tokens stand for in a prompt. Unlike in an answer, a special token is spelled out. */
    public byte[] spelling(int... ids) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (int id : ids) {
            bytes.writeBytes(format.tokenizer().spelling(id));
        }
        return bytes.toByteArray();
    }

    /** Returns how many requests run and wait, and what the cache holds. */
    public Activity activity() {
        Admission.Counts counts = decoder.counts();
        return new Activity(counts.running(), counts.queued(), decoder.cacheTokens());
    }

    private static List<ChatMessage> forChat(List<Message> messages) {
        return messages.stream().map(Message::forChat).toList();
    }

    private Prompt chatPrompt(List<Message> messages, GenerationOptions options, GrammarBudget budget) {
        return prompts.chat(
                forChat(messages),
                options.toolUse(),
                options.chat(),
                options.responseFormat().grammar(budget),
                budget);
    }

    private Prompt chatPrompt(int[] ids, GenerationOptions options, GrammarBudget budget) {
        return prompts.chat(
                ids, options.toolUse(), options.chat(), options.responseFormat().grammar(budget), budget);
    }

    private Prompt rawPrompt(int[] ids, GenerationOptions options, GrammarBudget budget) {
        if (!options.toolUse().shown().isEmpty()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "Tools need a chat: a completion has no template to tell the model of them.");
        }
        return prompts.completion(ids, options.responseFormat().grammar(budget));
    }

    private Generation generate(
            Function<GrammarBudget, Prompt> prompt, GenerationOptions options, Consumer<? super String> onText) {
        return during(() -> new Request(format, decoder, contextLength, prompt, options, onText).run(drafts));
    }

    private PendingGeneration start(
            Function<GrammarBudget, Prompt> prompt, GenerationOptions options, Consumer<? super String> onText) {
        Request request = during(() -> new Request(format, decoder, contextLength, prompt, options, onText));
        try {
            return PendingGeneration.start(
                    () -> {
                        try {
                            return during(() -> request.run(drafts));
                        } finally {
                            request.abandon();
                        }
                    },
                    request::cancel);
        } catch (RuntimeException | Error noThread) {
            request.abandon();
            throw noThread;
        }
    }

    private <T> T during(Supplier<T> call) {
        lifetime.enter();
        try {
            return call.get();
        } finally {
            lifetime.exit();
        }
    }

    /**
     * Cancels running calls at their next step, waits for them, and frees the model's memory. A borrowed context stays
     * open. Closing again does nothing; closing from one of the model's own callbacks is refused.
     */
    @Override
    public void close() {
        lifetime.close(decoder::close);
    }

    static int positive(String what, int value) {
        if (value < 1) {
            throw new IsomerException(Reason.INVALID_INPUT, what + " must be at least 1, but is " + value + ".");
        }
        return value;
    }

    /** The options of a model. Only the cache's type changes a bit of an answer. */
    public static final class Builder {
        private @Nullable Context context;
        private ElementType cacheType = ElementType.F16;
        private int batch = 512;
        private int prefixTokens = 4096;
        private Supplier<@Nullable DraftPolicy> drafts = MeasuredPolicy::new;
        private int maxRunning = Integer.MAX_VALUE;
        private int maxQueued = Integer.MAX_VALUE;
        private int maxCacheTokens = Integer.MAX_VALUE;
        private OptionalInt contextLength = OptionalInt.empty();
        private final Locator locator = new Locator();

        private Builder() {}

        /** Borrows a context, for its schedule, target, sink and memory cap. By default a model has one of its own. */
        public Builder context(Context borrowed) {
            context = Objects.requireNonNull(borrowed, "borrowed");
            return this;
        }

        /** Sets how keys and values are cached: {@code F16}, the default, or {@code F32}. */
        public Builder cacheType(ElementType type) {
            if (type != ElementType.F16 && type != ElementType.F32) {
                throw new IsomerException(Reason.UNSUPPORTED, "The KV cache can hold f16 or f32, not " + type + ".");
            }
            cacheType = type;
            return this;
        }

        /** Sets the most tokens that one step takes, of one prompt or of several callers. The default is 512. */
        public Builder batch(int tokens) {
            batch = positive("The batch size", tokens);
            return this;
        }

        /**
         * Sets how many tokens of finished calls the KV cache may grow to keep, so that a later prompt with the same beginning
         * need not read it again. The default is 4,096. With 0, no call uses another's tokens.
         */
        public Builder prefixCache(int tokens) {
            if (tokens < 0) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "The prefix cache must be at least 0 tokens, but is " + tokens + ".");
            }
            prefixTokens = tokens;
            return this;
        }

        /** Sets how an answer's next tokens are guessed, so that a step can give several. The default is {@link Drafting#LOOKUP}. */
        public Builder draft(Drafting way) {
            drafts = switch (way) {
                case OFF -> () -> null;
                case LOOKUP -> MeasuredPolicy::new;
            };
            return this;
        }

        /** Drafts by a policy that need not depend on the clock. */
        Builder draftPolicy(DraftPolicy policy) {
            drafts = () -> policy;
            return this;
        }

        /** Sets the most requests that generate at once. Later ones wait, in order. By default any number may. */
        public Builder maxRunning(int requests) {
            maxRunning = positive("The number of running requests", requests);
            return this;
        }

        /** Sets the most requests that wait. One more is refused with {@link Reason#BUSY}. By default any number may. */
        public Builder maxQueued(int requests) {
            if (requests < 0) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The number of waiting requests must be at least 0, but is " + requests + ".");
            }
            maxQueued = requests;
            return this;
        }

        /**
         * Bounds the KV cache, in whole pages of 64 tokens, and so also {@link TextModel#contextLength}. A request waits until its
         * tokens fit. By default only the context's memory bounds it.
         */
        public Builder maxCacheTokens(int tokens) {
            maxCacheTokens = positive("The KV cache's size", tokens);
            return this;
        }

        /** Lowers {@link TextModel#contextLength} from the model's own. The cache grows with use either way. */
        public Builder contextLength(int tokens) {
            contextLength = OptionalInt.of(positive("The context length", tokens));
            return this;
        }

        /** Sets a hub model's branch, tag or commit. The default is {@code main}. */
        public Builder revision(String name) {
            locator.revision(name);
            return this;
        }

        /** Sets what hears of downloads. */
        public Builder downloadListener(DownloadListener progress) {
            locator.listener(progress);
            return this;
        }

        /**
         * Loads a model, and downloads what the cache lacks of it.
         *
         * @param model a folder, a file of weights, {@code owner/repo} or {@code owner/repo/path/to/file}; a path that
         *     exists wins
         */
        public TextModel load(String model) {
            return loading().load(locator.files(model));
        }

        /** Loads the model in a GGUF file, in a folder, or beside a file of weights. It never uses the network. */
        public TextModel load(Path model) {
            return loading().load(locator.files(model));
        }

        /**
         * Loads a model from the class path, where it may lie in a jar. Nothing is written to disk.
         *
         * @param name a GGUF or saved file, such as {@code models/smol.gguf}, or the folder that holds a {@code config.json}
         */
        public TextModel loadResource(ClassLoader loader, String name) {
            return ResourceFolder.readModel(loader, name, "config.json", this::load);
        }

        /**
         * Saves a model as one file, which {@code load} takes on any machine. It starts faster, gives the same bits, and needs none of
         * the original files. The file is written whole or not at all, and replaces only another saved file.
         */
        public void compile(String model, Path out) {
            loading().compile(locator.files(model), out);
        }

        /** Saves a model on disk, as {@link #compile(String, Path)} does. */
        public void compile(Path model, Path out) {
            loading().compile(locator.files(model), out);
        }

        private Loading loading() {
            return new Loading(
                    context,
                    new Decoder.Options(cacheType, batch, prefixTokens),
                    new Admission.Limits(maxRunning, maxQueued, maxCacheTokens),
                    drafts.get(),
                    contextLength);
        }
    }
}
