package dev.isomer.models;

import dev.isomer.models.sampling.Sampling;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.chat.AnswerText;
import dev.isomer.text.chat.ChatSettings;
import dev.isomer.text.chat.ChatTool;
import dev.isomer.text.chat.Prompts;
import dev.isomer.text.chat.StopStrings;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** How one answer is generated. Immutable. */
public final class GenerationOptions {
    private static final int MOST_ALTERNATIVES = 100;
    private static final int MOST_TOOLS = 128;
    private static final List<String> EFFORTS = List.of("minimal", "low", "medium", "high", "xhigh", "max");
    private static final GenerationOptions DEFAULTS = builder().build();

    private final int maxTokens;
    private final Sampling sampling;
    private final long seed;
    private final boolean ignoreEndTokens;
    private final List<String> stopStrings;
    private final OptionalInt logProbabilities;
    private final BooleanSupplier cancelled;
    private final LogitsListener logitsListener;
    private final List<Tool> tools;
    private final ToolChoice toolChoice;
    private final boolean parallelToolCalls;
    private final ResponseFormat responseFormat;
    private final Optional<Duration> timeout;
    private final String cacheScope;
    private final boolean sharesPrefixes;
    private final Consumer<? super ScoredToken> logProbabilitiesListener;
    private final @Nullable Consumer<? super ScoredToken> promptListener;
    private final ChatSettings chat;
    private final Consumer<? super String> reasoningListener;
    private final Consumer<? super ToolCallDelta> toolCallListener;

    private GenerationOptions(Builder builder) {
        maxTokens = builder.maxTokens;
        sampling = builder.sampling;
        seed = builder.seed;
        ignoreEndTokens = builder.ignoreEndTokens;
        stopStrings = builder.stopStrings;
        logProbabilities = builder.logProbabilities;
        cancelled = builder.cancelled;
        logitsListener = builder.logitsListener;
        tools = builder.tools;
        toolChoice = builder.toolChoice;
        parallelToolCalls = builder.parallelToolCalls;
        responseFormat = builder.responseFormat;
        timeout = builder.timeout;
        cacheScope = builder.cacheScope;
        sharesPrefixes = builder.sharesPrefixes;
        logProbabilitiesListener = builder.logProbabilitiesListener;
        promptListener = builder.promptListener;
        chat = new ChatSettings(
                builder.reasoning, builder.reasoningEffort, builder.reasoningBudget, builder.templateVariables);
        reasoningListener = builder.reasoningListener;
        toolCallListener = builder.toolCallListener;
    }

    /** Returns the defaults: the likeliest token at each step, until an end token or a full context. */
    public static GenerationOptions defaults() {
        return DEFAULTS;
    }

    /** Returns a builder that starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns a builder that starts from these options. */
    public Builder toBuilder() {
        Builder builder = new Builder();
        builder.maxTokens = maxTokens;
        builder.sampling = sampling;
        builder.seed = seed;
        builder.ignoreEndTokens = ignoreEndTokens;
        builder.stopStrings = stopStrings;
        builder.logProbabilities = logProbabilities;
        builder.cancelled = cancelled;
        builder.logitsListener = logitsListener;
        builder.tools = tools;
        builder.toolChoice = toolChoice;
        builder.parallelToolCalls = parallelToolCalls;
        builder.responseFormat = responseFormat;
        builder.timeout = timeout;
        builder.cacheScope = cacheScope;
        builder.sharesPrefixes = sharesPrefixes;
        builder.logProbabilitiesListener = logProbabilitiesListener;
        builder.promptListener = promptListener;
        builder.reasoning = chat.reasoning();
        builder.reasoningEffort = chat.effort();
        builder.reasoningBudget = chat.budget();
        builder.templateVariables = chat.variables();
        builder.reasoningListener = reasoningListener;
        builder.toolCallListener = toolCallListener;
        return builder;
    }

    /** Returns the most tokens to generate. */
    public int maxTokens() {
        return maxTokens;
    }

    /** Returns what the logits are divided by; at 0 the largest wins. */
    public double temperature() {
        return sampling.temperature();
    }

    /** Returns how many of the likeliest tokens may be chosen; 0 for all. */
    public int topK() {
        return sampling.topK();
    }

    /** Returns the share of the probability that the tokens which may be chosen must hold together. */
    public double topP() {
        return sampling.topP();
    }

    /** Returns the least probability of a token that may be chosen, as a fraction of the likeliest one's. */
    public double minP() {
        return sampling.minP();
    }

    /** Returns the penalty on tokens that the text already has; 1 for none. */
    public double repetitionPenalty() {
        return sampling.repetitionPenalty();
    }

    /** Returns what is taken from the logit of a token that the answer already has. */
    public double presencePenalty() {
        return sampling.presencePenalty();
    }

    /** Returns what is taken from the logit of a token for each time that the answer has it. */
    public double frequencyPenalty() {
        return sampling.frequencyPenalty();
    }

    Sampling sampling() {
        return sampling;
    }

    /** Returns the seed of the sampler. */
    public long seed() {
        return seed;
    }

    /** Returns whether generation goes on past an end token. */
    public boolean ignoreEndTokens() {
        return ignoreEndTokens;
    }

    /** Returns the strings before which the answer ends. */
    public List<String> stopStrings() {
        return stopStrings;
    }

    /** Returns, if log-probabilities are wanted, how many alternatives each token gets. */
    public OptionalInt logProbabilities() {
        return logProbabilities;
    }

    BooleanSupplier cancelled() {
        return cancelled;
    }

    LogitsListener logitsListener() {
        return logitsListener;
    }

    /** Returns the tools that a chat's answer may call. */
    public List<Tool> tools() {
        return tools;
    }

    /** Returns whether the answer may, must or must not call a tool. */
    public ToolChoice toolChoice() {
        return toolChoice;
    }

    /** Returns whether an answer may hold several tool calls. */
    public boolean parallelToolCalls() {
        return parallelToolCalls;
    }

    /** Returns the form that the answer's text must have. */
    public ResponseFormat responseFormat() {
        return responseFormat;
    }

    /** Returns the longest that a request may take, if there is a limit. */
    public Optional<Duration> timeout() {
        return timeout;
    }

    /** Returns the scope in which the call shares cached prefixes. */
    public String cacheScope() {
        return cacheScope;
    }

    /** Returns whether the call uses the prefix cache. */
    public boolean sharesPrefixes() {
        return sharesPrefixes;
    }

    /** Returns whether a chat's answer should begin with thoughts, unless that is left to the model. */
    public Optional<Boolean> reasoning() {
        return chat.reasoning();
    }

    /** Returns how hard the model is asked to think, unless that is left to it. */
    public Optional<String> reasoningEffort() {
        return chat.effort();
    }

    /** Returns the most tokens of thoughts. */
    public int reasoningBudget() {
        return chat.budget();
    }

    /** Returns the further variables of the chat template, as a JSON object. */
    public String templateVariables() {
        return chat.variables();
    }

    ChatSettings chat() {
        return chat;
    }

    AnswerText.Listeners listeners(Consumer<? super String> onText) {
        return new AnswerText.Listeners(
                onText, reasoningListener, delta -> toolCallListener.accept(new ToolCallDelta(delta)));
    }

    GenerationOptions with(Sampling changed) {
        Builder builder = toBuilder();
        builder.sampling = changed;
        return builder.build();
    }

    Prompts.ToolUse toolUse() {
        String named = toolChoice.name();
        List<ChatTool> shown = toolChoice.equals(ToolChoice.none())
                ? List.of()
                : tools.stream().map(Tool::forChat).toList();
        return new Prompts.ToolUse(
                shown,
                shown.stream()
                        .filter(tool -> named == null || named.equals(tool.name()))
                        .toList(),
                toolChoice.forces(),
                parallelToolCalls && named == null);
    }

    Consumer<? super ScoredToken> logProbabilitiesListener() {
        return logProbabilitiesListener;
    }

    @Nullable
    Consumer<? super ScoredToken> promptListener() {
        return promptListener;
    }

    /** Collects options, and refuses a bad one at the call that sets it. */
    public static final class Builder {
        private int maxTokens = Integer.MAX_VALUE;
        private Sampling sampling = Sampling.GREEDY;
        private long seed;
        private boolean ignoreEndTokens;
        private List<String> stopStrings = List.of();
        private OptionalInt logProbabilities = OptionalInt.empty();
        private BooleanSupplier cancelled = () -> false;
        private LogitsListener logitsListener = (_, _) -> {};
        private List<Tool> tools = List.of();
        private ToolChoice toolChoice = ToolChoice.auto();
        private boolean parallelToolCalls = true;
        private ResponseFormat responseFormat = ResponseFormat.text();
        private Optional<Duration> timeout = Optional.empty();
        private String cacheScope = "";
        private boolean sharesPrefixes = true;
        private Consumer<? super ScoredToken> logProbabilitiesListener = _ -> {};
        private @Nullable Consumer<? super ScoredToken> promptListener;
        private Optional<Boolean> reasoning = Optional.empty();
        private Optional<String> reasoningEffort = Optional.empty();
        private int reasoningBudget = Integer.MAX_VALUE;
        private String templateVariables = "{}";
        private Consumer<? super String> reasoningListener = _ -> {};
        private Consumer<? super ToolCallDelta> toolCallListener = _ -> {};

        private Builder() {}

        /** Sets the most tokens to generate, at least 1. Thoughts and an end token count. */
        public Builder maxTokens(int tokens) {
            maxTokens = TextModel.positive("The number of tokens to generate", tokens);
            return this;
        }

        /** Sets the temperature, a finite number of at least 0. The default is 0. */
        public Builder temperature(double value) {
            sampling = sampling.withTemperature(value);
            return this;
        }

        /** Samples among only so many of the likeliest tokens. The default, 0, is all. */
        public Builder topK(int count) {
            sampling = sampling.withTopK(count);
            return this;
        }

        /** Samples among the fewest likeliest tokens that hold this share of the probability. The default is 1. */
        public Builder topP(double share) {
            sampling = sampling.withTopP(share);
            return this;
        }

        /** Samples among the tokens that are at least this fraction as likely as the likeliest. The default is 0. */
        public Builder minP(double fraction) {
            sampling = sampling.withMinP(fraction);
            return this;
        }

        /** Divides the positive logits, and multiplies the negative ones, of tokens that the prompt or the answer already has. The default is 1. */
        public Builder repetitionPenalty(double penalty) {
            sampling = sampling.withRepetitionPenalty(penalty);
            return this;
        }

        /** Takes this, from -2 to 2, from the logit of each token that the answer already has. The default is 0. */
        public Builder presencePenalty(double penalty) {
            sampling = sampling.withPresencePenalty(penalty);
            return this;
        }

        /** Takes this, from -2 to 2, from a token's logit for each time that the answer has it. The default is 0. */
        public Builder frequencyPenalty(double penalty) {
            sampling = sampling.withFrequencyPenalty(penalty);
            return this;
        }

        /** Sets the seed, which gives the same tokens on every machine. The default is 0. */
        public Builder seed(long value) {
            seed = value;
            return this;
        }

        /** Sets whether generation goes on past an end token. */
        public Builder ignoreEndTokens(boolean ignore) {
            ignoreEndTokens = ignore;
            return this;
        }

        /** Ends the answer before the first of these strings, which is never streamed. Up to 64, of up to 256 characters each. */
        public Builder stopStrings(List<String> strings) {
            stopStrings = StopStrings.checked(strings);
            return this;
        }

        /** Asks for {@link Generation#logProbabilities}, with 0 to 100 of the likeliest alternatives for each token. */
        public Builder logProbabilities(int alternatives) {
            if (alternatives < 0 || alternatives > MOST_ALTERNATIVES) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The number of alternatives must be from 0 to " + MOST_ALTERNATIVES + ", but is " + alternatives
                                + ".");
            }
            logProbabilities = OptionalInt.of(alternatives);
            return this;
        }

        /** Cancels the call, with {@link Reason#CANCELLED}, once this is true. It is asked often: by the calling thread while the prompt is made, and then by the request's. */
        public Builder cancelWhen(BooleanSupplier condition) {
            cancelled = Objects.requireNonNull(condition, "condition");
            return this;
        }

        /** Sets what sees each step's logits. */
        public Builder logitsListener(LogitsListener listener) {
            logitsListener = Objects.requireNonNull(listener, "listener");
            return this;
        }

        /** Sets what sees each token's score before its text is streamed, if {@link #logProbabilities} are asked for. */
        public Builder logProbabilitiesListener(Consumer<? super ScoredToken> listener) {
            logProbabilitiesListener = Objects.requireNonNull(listener, "listener");
            return this;
        }

        /**
         * Scores the prompt as it is read, as {@link TextModel#score} would, and gives the listener each of its tokens in order. The
         * first follows nothing, and has the log-probability NaN. The whole prompt is then read, whatever the prefix cache holds.
         */
        public Builder scorePrompt(Consumer<? super ScoredToken> listener) {
            promptListener = Objects.requireNonNull(listener, "listener");
            return this;
        }

        /** Offers a chat up to 128 tools, with names that differ. */
        public Builder tools(List<Tool> offered) {
            List<Tool> copy = List.copyOf(offered);
            if (copy.size() > MOST_TOOLS) {
                throw new IsomerException(
                        Reason.TOO_LONG, "There are " + copy.size() + " tools, and the limit is " + MOST_TOOLS + ".");
            }
            Set<String> names = new HashSet<>();
            for (Tool tool : copy) {
                if (!names.add(tool.name())) {
                    throw new IsomerException(Reason.INVALID_INPUT, "Two tools are named " + tool.name() + ".");
                }
            }
            tools = copy;
            return this;
        }

        /** Sets whether the answer may, must or must not call a tool. The default is {@link ToolChoice#auto}. */
        public Builder toolChoice(ToolChoice choice) {
            toolChoice = Objects.requireNonNull(choice, "choice");
            return this;
        }

        /** Sets whether an answer may hold several tool calls, as it may by default. If not, it ends with its first. */
        public Builder parallelToolCalls(boolean several) {
            parallelToolCalls = several;
            return this;
        }

        /** Sets what gets the pieces of tool calls as they are written. */
        public Builder toolCallListener(Consumer<? super ToolCallDelta> listener) {
            toolCallListener = Objects.requireNonNull(listener, "listener");
            return this;
        }

        /** Turns the thoughts of a model that {@linkplain TextModel#reasons reasons} on or off. By default its template decides. */
        public Builder reasoning(boolean on) {
            reasoning = Optional.of(on);
            return this;
        }

        /**
         * Turns thoughts on, and gives the template a level: {@code minimal}, {@code low}, {@code medium}, {@code high},
         * {@code xhigh} or {@code max}. Only some models have levels, but any keeps to a {@link #reasoningBudget}.
         */
        public Builder reasoningEffort(String level) {
            if (!EFFORTS.contains(level)) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The reasoning effort must be one of " + String.join(", ", EFFORTS) + ".");
            }
            reasoningEffort = Optional.of(level);
            return reasoning(true);
        }

        /** Closes the thoughts after this many tokens, so that the model answers. By default they have no limit of their own. */
        public Builder reasoningBudget(int tokens) {
            if (tokens < 0) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "The reasoning budget must be at least 0 tokens, but is " + tokens + ".");
            }
            reasoningBudget = tokens;
            return this;
        }

        /** Sets what gets the pieces of the thoughts, which the callback for the text does not. */
        public Builder reasoningListener(Consumer<? super String> listener) {
            reasoningListener = Objects.requireNonNull(listener, "listener");
            return this;
        }

        /** Gives the chat template further variables, as a JSON object. They win over those that the other options set. */
        public Builder templateVariables(String json) {
            templateVariables = ChatSettings.checked(json);
            return this;
        }

        /** Sets the form that the answer's text must have. The default is any text. */
        public Builder responseFormat(ResponseFormat format) {
            responseFormat = Objects.requireNonNull(format, "format");
            return this;
        }

        /** Ends a request with {@link Reason#TIMED_OUT} once it has taken this long, with its time in the queue and on its prompt and schemas. */
        public Builder timeout(Duration limit) {
            if (!limit.isPositive()) {
                throw new IsomerException(Reason.INVALID_INPUT, "The timeout must be above 0, but is " + limit + ".");
            }
            timeout = Optional.of(limit);
            return this;
        }

        /**
         * Shares cached prefixes only with calls of an equal scope. A call's speed and its {@link Generation#cachedTokens} show
         * whether another in its scope began with the same text, so give each user their own. The default is the empty string.
         */
        public Builder cacheScope(String scope) {
            cacheScope = Objects.requireNonNull(scope, "scope");
            return this;
        }

        /** Sets whether the call uses the prefix cache, as it does by default. If not, it takes nothing from it and leaves nothing. */
        public Builder sharePrefixes(boolean share) {
            sharesPrefixes = share;
            return this;
        }

        /** Returns the options. It refuses a forced tool that is not offered, and a constraint that ignores end tokens. */
        public GenerationOptions build() {
            String named = toolChoice.name();
            if (toolChoice.forces() && tools.stream().noneMatch(tool -> named == null || named.equals(tool.name()))) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The tool choice is \"" + toolChoice + "\", but "
                                + (tools.isEmpty() ? "no tools are offered." : "the tools are " + tools + "."));
            } else if (ignoreEndTokens && (toolChoice.forces() || !responseFormat.equals(ResponseFormat.text()))) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "End tokens cannot be ignored with a response format or a forced tool: nothing may follow those.");
            }
            return new GenerationOptions(this);
        }
    }
}
