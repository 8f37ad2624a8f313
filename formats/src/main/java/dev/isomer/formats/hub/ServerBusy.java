package dev.isomer.formats.hub;

import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An answer that asks the client to come back, and may say when. */
final class ServerBusy extends IOException {
    private static final long serialVersionUID = 1;

    /** A quota with no requests remaining, and the seconds until it is renewed, as in {@code "api";r=0;t=55}. */
    private static final Pattern SPENT = Pattern.compile(";\\s*r\\s*=\\s*0\\s*;\\s*t\\s*=\\s*(\\d{1,9})");

    private final long seconds;

    ServerBusy(HubResponse response, String status) {
        super("the server answered " + status + (response.status() == 429 ? ", too many requests" : ""));
        // Every answer of the hub has the header, so it counts only with the status that it explains.
        Matcher spent = SPENT.matcher(response.status() == 429 ? response.header("RateLimit") : "");
        // Its seconds are rounded down.
        this.seconds = spent.find() ? Long.parseLong(spent.group(1)) + 1 : Math.max(0, response.number("Retry-After"));
    }

    static boolean isBusy(int status) {
        return status == 408 || status == 429 || status >= 500;
    }

    /** Returns how long the server asks the client to wait, or 0. */
    long seconds() {
        return seconds;
    }
}
