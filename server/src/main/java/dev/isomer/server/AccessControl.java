package dev.isomer.server;

import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;

/** Who may call: whoever has the key or, if there is none, a program on this machine that is not a web page. */
final class AccessControl {
    private static final String SCHEME = "Bearer ";

    private final String host;

    /** Digests are compared, so that the time tells nothing of the key, not even its length. */
    private final byte @Nullable [] keyDigest;

    AccessControl(String host, @Nullable String key) {
        this.host = host;
        keyDigest = key == null ? null : digest(key);
    }

    void check(Request request) {
        if (keyDigest != null) {
            String key = key(request);
            if (key.isEmpty()) {
                throw new ApiError(401, "invalid_api_key", null, "Send the API key as 'Authorization: Bearer KEY'.");
            } else if (!MessageDigest.isEqual(keyDigest, digest(key))) {
                throw new ApiError(401, "invalid_api_key", null, "The API key is wrong.");
            }
        } else if (request.getHeaders().contains(HttpHeader.ORIGIN)) {
            throw forbidden("The request has an Origin header, so it may come from a web page.");
        } else if (!isLocal(Request.getServerName(request))) {
            // A page whose own name has been pointed at this machine sends no Origin with a GET.
            throw forbidden("The Host header does not name this machine's loopback address.");
        }
    }

    /** Returns the key that a request came with, right or not, or the empty string. */
    static String key(Request request) {
        String header = request.getHeaders().get(HttpHeader.AUTHORIZATION);
        return header != null && header.regionMatches(true, 0, SCHEME, 0, SCHEME.length())
                ? header.substring(SCHEME.length()).strip()
                : "";
    }

    private boolean isLocal(String name) {
        try {
            return name.equalsIgnoreCase("localhost")
                    || name.equalsIgnoreCase(host)
                    || InetAddress.ofLiteral(name).isLoopbackAddress();
        } catch (IllegalArgumentException notAnAddress) {
            return false;
        }
    }

    private static ApiError forbidden(String why) {
        return new ApiError(403, "forbidden", null, why + " Only a server with an --api-key takes such requests.");
    }

    /** Digests the chars themselves, since a charset would spell all unpaired surrogates alike. */
    static byte[] digest(String text) {
        ByteBuffer chars = ByteBuffer.allocate(Character.BYTES * text.length());
        chars.asCharBuffer().put(text);
        try {
            return MessageDigest.getInstance("SHA-256").digest(chars.array());
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JDK has SHA-256", e);
        }
    }
}
