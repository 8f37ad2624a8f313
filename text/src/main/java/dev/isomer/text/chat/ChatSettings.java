package dev.isomer.text.chat;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a request asks of a model's reasoning, and the variables that it adds to those of the chat template.
 *
 * @param reasoning whether the model should reason, unless that is left to it
 * @param budget the most tokens of thoughts
 * @param variables a JSON object
 */
public record ChatSettings(Optional<Boolean> reasoning, Optional<String> effort, int budget, String variables) {
    public static final ChatSettings DEFAULTS =
            new ChatSettings(Optional.empty(), Optional.empty(), Integer.MAX_VALUE, "{}");

    private static final String SWITCH = "enable_thinking";
    private static final String EFFORT = "reasoning_effort";

    /** Returns {@code json} if it can be a request's variables. */
    public static String checked(String json) {
        Map<String, @Nullable Object> variables = parse(json);
        for (String own : List.of("messages", "tools", "add_generation_prompt")) {
            if (variables.containsKey(own)) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The template's variable " + own + " comes from the chat, and cannot be set.");
            }
        }
        if (variables.get(SWITCH) != null && !(variables.get(SWITCH) instanceof Boolean)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "The template's variable " + SWITCH + " must be true or false.");
        }
        return json;
    }

    private static Map<String, @Nullable Object> parse(String json) {
        return JsonArguments.object(json, "The template's variables");
    }

    /** Returns whether the model should reason. The template's own variable has the last word. */
    Optional<Boolean> switched() {
        return parse(variables).get(SWITCH) instanceof Boolean on ? Optional.of(on) : reasoning;
    }

    /** Returns the most tokens of thoughts. Not every template has a switch, so "off" is also a budget of none. */
    int allowance() {
        return switched().orElse(true) ? budget : 0;
    }

    /** Returns the variables for a template, by the names that the families use. */
    Map<String, @Nullable Object> forTemplate(boolean harmony) {
        Map<String, @Nullable Object> all = new LinkedHashMap<>();
        Optional<Boolean> on = switched();
        on.ifPresent(value -> all.putAll(Map.of(SWITCH, value, "thinking", value)));
        if (on.orElse(true)) {
            effort.ifPresent(level -> all.put(EFFORT, harmony ? harmonyLevel(level) : level));
        } else if (harmony) {
            all.put(EFFORT, "low");
        }
        all.putAll(parse(variables));
        return all;
    }

    /** gpt-oss was trained on three levels. */
    private static String harmonyLevel(String level) {
        return switch (level) {
            case "minimal" -> "low";
            case "xhigh", "max" -> "high";
            default -> level;
        };
    }
}
