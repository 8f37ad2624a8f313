package dev.isomer.langchain4j;

import dev.isomer.models.GenerationOptions;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.langchain4j.model.chat.request.DefaultChatRequestParameters;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** LangChain4j's parameters of a chat request, with its reasoning and the scope in which it shares cached prefixes. Immutable. */
public final class IsomerChatRequestParameters extends DefaultChatRequestParameters {
    private final @Nullable String cacheScope;
    private final @Nullable String reasoningEffort;
    private final @Nullable Integer reasoningBudget;

    private IsomerChatRequestParameters(Builder builder) {
        super(builder);
        cacheScope = builder.cacheScope;
        reasoningEffort = builder.reasoningEffort;
        reasoningBudget = builder.reasoningBudget;
    }

    /** Returns a builder with nothing set. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the scope, or null if the chat model's own applies. */
    public @Nullable String cacheScope() {
        return cacheScope;
    }

    /** Returns the effort, or null if the chat model's own applies. */
    public @Nullable String reasoningEffort() {
        return reasoningEffort;
    }

    /** Returns the most tokens of thoughts, or null if the chat model's own limit applies. */
    public @Nullable Integer reasoningBudget() {
        return reasoningBudget;
    }

    @Override
    public IsomerChatRequestParameters overrideWith(ChatRequestParameters that) {
        return builder().overrideWith(this).overrideWith(that).build();
    }

    @Override
    public IsomerChatRequestParameters defaultedBy(ChatRequestParameters that) {
        return builder().overrideWith(that).overrideWith(this).build();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof IsomerChatRequestParameters that
                && super.equals(that)
                && Objects.equals(cacheScope, that.cacheScope)
                && Objects.equals(reasoningEffort, that.reasoningEffort)
                && Objects.equals(reasoningBudget, that.reasoningBudget);
    }

    @Override
    public int hashCode() {
        return Objects.hash(super.hashCode(), cacheScope, reasoningEffort, reasoningBudget);
    }

    /** Collects the parameters. */
    public static final class Builder extends DefaultChatRequestParameters.Builder<Builder> {
        private @Nullable String cacheScope;
        private @Nullable String reasoningEffort;
        private @Nullable Integer reasoningBudget;

        private Builder() {}

        /** Sets the scope, such as a user's id, as {@link GenerationOptions.Builder#cacheScope} does. */
        public Builder cacheScope(String scope) {
            cacheScope = Objects.requireNonNull(scope, "scope");
            return this;
        }

        /** Sets {@code none} to turn thoughts off, or a level of {@link GenerationOptions.Builder#reasoningEffort} to turn them on. */
        public Builder reasoningEffort(String effort) {
            reasoningEffort = Objects.requireNonNull(effort, "effort");
            return this;
        }

        /** Sets the most tokens of thoughts, as {@link GenerationOptions.Builder#reasoningBudget} does. */
        public Builder reasoningBudget(int tokens) {
            reasoningBudget = tokens;
            return this;
        }

        @Override
        public Builder overrideWith(ChatRequestParameters parameters) {
            if (parameters instanceof IsomerChatRequestParameters own) {
                cacheScope = own.cacheScope == null ? cacheScope : own.cacheScope;
                reasoningEffort = own.reasoningEffort == null ? reasoningEffort : own.reasoningEffort;
                reasoningBudget = own.reasoningBudget == null ? reasoningBudget : own.reasoningBudget;
            }
            return super.overrideWith(parameters);
        }

        @Override
        public IsomerChatRequestParameters build() {
            return new IsomerChatRequestParameters(this);
        }
    }
}
