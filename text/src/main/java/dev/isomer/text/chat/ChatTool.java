package dev.isomer.text.chat;

/**
 * A function that is offered to a model.
 *
 * @param parameters the JSON Schema of the object that holds its arguments
 * @param strict whether its arguments are held to that schema also where the model is free not to call it
 */
public record ChatTool(String name, String description, String parameters, boolean strict) {
    public static ChatTool of(String name, String description, String parameters) {
        return new ChatTool(name, description, parameters, false);
    }
}
