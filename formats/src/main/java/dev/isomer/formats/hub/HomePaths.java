package dev.isomer.formats.hub;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Expands {@code ~} and variables in a path as Python does, so that both programs find the same cache. */
record HomePaths(Map<String, String> environment, boolean windows) {
    /** Python's {@code ~} follows the environment, where Java's {@code user.home} follows the password file. */
    String home() {
        String home = variable(windows ? "USERPROFILE" : "HOME");
        if (home.isEmpty() && windows && !variable("HOMEPATH").isEmpty()) {
            return variable("HOMEDRIVE") + variable("HOMEPATH");
        }
        return home.isEmpty() ? System.getProperty("user.home") : home;
    }

    /** A variable that is not set stays as it is written. */
    String expand(String path) {
        String text = path.startsWith("~") ? underHome(path) : path;
        if (!text.contains("$") && !text.contains("%")) {
            return text;
        }
        return Pattern.compile("\\$\\w+|\\$\\{[^}]*}" + (windows ? "|%[^%]+%" : ""))
                .matcher(text)
                .replaceAll(use -> Matcher.quoteReplacement(
                        environment.getOrDefault(use.group().replaceAll("[${}%]", ""), use.group())));
    }

    private String underHome(String path) {
        String user = (windows ? path.replace('\\', '/') : path).split("/", 2)[0].substring(1);
        if (!user.isEmpty() && !user.equals(System.getProperty("user.name"))) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "Java cannot find another user's home folder, so write " + path
                            + " in full in the variable that holds it.");
        }
        return (user.isEmpty() ? home() : System.getProperty("user.home")) + path.substring(1 + user.length());
    }

    private String variable(String name) {
        return Objects.requireNonNullElse(environment.get(name), "");
    }
}
