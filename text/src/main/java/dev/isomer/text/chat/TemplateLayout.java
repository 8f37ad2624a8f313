package dev.isomer.text.chat;

import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a template looks for what transformers gives no one place.
 *
 * @param callsInText the syntax in which earlier calls join the assistant's text, if the template does not write them
 */
record TemplateLayout(ToolsAt tools, @Nullable CallSyntax callsInText, ThoughtsAt thoughts) {
    static final TemplateLayout USUAL = new TemplateLayout(ToolsAt.VARIABLE, null, ThoughtsAt.NOWHERE);

    enum ToolsAt {
        VARIABLE,
        /** SmolLM3's {@code xml_tools}. */
        XML_VARIABLE,
        /** Phi-4-mini's: JSON text, as the system message's {@code tools}. */
        SYSTEM_MESSAGE
    }

    /** All but the last two are a message's keys, in lower case. */
    enum ThoughtsAt {
        REASONING_CONTENT,
        THINKING,
        REASONING,
        /** Mistral's: a block of the message's content. */
        BLOCK,
        NOWHERE
    }

    /** Returns the layout for a template that does not write both the {@code tools} variable and calls, if its family is known. */
    static Optional<TemplateLayout> ofFamily(String source, TokenizerPipeline tokenizer) {
        if (source.contains("xml_tools")) {
            return withCalls(ToolsAt.XML_VARIABLE, CallSyntax.QWEN);
        } else if (source.contains("<|/tool|>")) {
            return withCalls(ToolsAt.SYSTEM_MESSAGE, CallSyntax.PHI);
        } else if (source.contains(CallSyntax.GRANITE_LIST.opener)) {
            return withCalls(ToolsAt.VARIABLE, CallSyntax.GRANITE_LIST);
        } else if (tokenizer.id(CallSyntax.PYTHON.opener).isPresent()) {
            return withCalls(ToolsAt.VARIABLE, CallSyntax.PYTHON);
        }
        return Optional.empty();
    }

    private static Optional<TemplateLayout> withCalls(ToolsAt tools, CallSyntax syntax) {
        return Optional.of(new TemplateLayout(tools, syntax, ThoughtsAt.NOWHERE));
    }

    TemplateLayout with(ThoughtsAt place) {
        return new TemplateLayout(tools, callsInText, place);
    }
}
