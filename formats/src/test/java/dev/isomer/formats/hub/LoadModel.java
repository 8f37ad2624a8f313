package dev.isomer.formats.hub;

/** Asks for what a load asks for, in a process of its own. */
final class LoadModel {
    private LoadModel() {}

    public static void main(String[] arguments) {
        ModelFiles files = ModelFiles.locate(arguments[0], null, (_, _, _) -> {});
        System.out.println(files.require("config.json"));
        System.out.println(files.find("chat_template.jinja"));
        System.out.println(files.weights());
    }
}
