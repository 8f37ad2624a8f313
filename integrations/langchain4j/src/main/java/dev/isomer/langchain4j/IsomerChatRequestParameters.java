package dev.isomer.langchain4j;

import dev.isomer.models.GenerationOptions;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.langchain4j.model.chat.request.DefaultChatRequestParameters;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** LangChain4j's parameters of a chat request, with the scope in which it shares cached prefixes. Immutable. */
public final class IsomerChatRequestParameters extends DefaultChatRequestParameters {
    private final @Nullable String cacheScope;

    private IsomerChatRequestParameters(Builder builder) {
        super(builder);
        cacheScope = builder.cacheScope;
    }

    /** Returns a builder with nothing set. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the scope, or null if the chat model's own applies. */
    public @Nullable String cacheScope() {
        return cacheScope;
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
                && Objects.equals(cacheScope, that.cacheScope);
    }

    @Override
    public int hashCode() {
        return Objects.hash(super.hashCode(), cacheScope);
    }

    /** Collects the parameters. */
    public static final class Builder extends DefaultChatRequestParameters.Builder<Builder> {
        private @Nullable String cacheScope;

        private Builder() {}

        /** Sets the scope, such as a user's id, as {@link GenerationOptions.Builder#cacheScope} does. */
        public Builder cacheScope(String scope) {
            cacheScope = Objects.requireNonNull(scope, "scope");
            return this;
        }

        @Override
        public Builder overrideWith(ChatRequestParameters parameters) {
            if (parameters instanceof IsomerChatRequestParameters scoped && scoped.cacheScope != null) {
                cacheScope = scoped.cacheScope;
            }
            return super.overrideWith(parameters);
        }

        @Override
        public IsomerChatRequestParameters build() {
            return new IsomerChatRequestParameters(this);
        }
    }
}
