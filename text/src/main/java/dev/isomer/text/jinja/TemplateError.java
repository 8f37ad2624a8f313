package dev.isomer.text.jinja;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/** A failure on its way up to {@link Template}. The innermost node that it passes gives it a line. */
final class TemplateError extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int LONGEST_MESSAGE = 2000;

    private final Reason reason;
    private final String problem;
    private int line;

    private TemplateError(Reason reason, String problem) {
        super(problem, null, false, false);
        this.reason = reason;
        this.problem = problem;
    }

    static TemplateError invalid(String problem) {
        return new TemplateError(Reason.INVALID_INPUT, problem);
    }

    static TemplateError unsupported(String problem) {
        return new TemplateError(Reason.UNSUPPORTED, problem);
    }

    static TemplateError unknown(String kind, String name) {
        return unsupported("the " + kind + " '" + name + "' is not supported");
    }

    static TemplateError limit(String what, long limit, String unit) {
        return new TemplateError(Reason.TOO_LONG, what + " passes the limit of " + limit + " " + unit);
    }

    TemplateError at(int line) {
        if (this.line == 0) {
            this.line = line;
        }
        return this;
    }

    IsomerException in(String template) {
        String text = problem.length() > LONGEST_MESSAGE ? problem.substring(0, LONGEST_MESSAGE) + "..." : problem;
        return new IsomerException(reason, template + (line == 0 ? "" : ", line " + line) + ": " + text);
    }
}
