package dev.isomer.formats.hub;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What the hub says of a file.
 *
 * @param path its path in the repository
 * @param commit 40 hexadecimal digits
 * @param etag the server's text without quotes, which may be anything
 * @param size its length in bytes, or -1 if the server gave none
 */
record RemoteFile(String path, String commit, String etag, long size) {
    static boolean isHex(String text, int digits) {
        for (int i = 0; i < text.length(); i++) {
            if (!HexFormat.isHexDigit(text.charAt(i))) {
                return false;
            }
        }
        return text.length() == digits;
    }

    boolean hasHash() {
        return isHex(etag, 40) || isHex(etag, 64);
    }

    /** An ETag that is no hash is neither safe as a file name nor unique to the content, so it is never used as one. */
    String blobName() {
        if (hasHash()) {
            return etag.toLowerCase(Locale.ROOT);
        }
        byte[] identity = (commit + "/" + path).getBytes(StandardCharsets.UTF_8);
        return "unchecked-" + HexFormat.of().formatHex(digest("SHA-256").digest(identity));
    }

    /** Returns how {@code file} differs from this one, or null if it does not. */
    @Nullable
    String difference(Path file) throws IOException {
        long length = Files.size(file);
        if (size >= 0 && length != size) {
            return "it has " + length + " bytes, not " + size;
        }
        if (!hasHash()) {
            return null;
        }
        boolean git = etag.length() == 40;
        MessageDigest digest = digest(git ? "SHA-1" : "SHA-256");
        if (git) {
            digest.update(("blob " + length + "\0").getBytes(StandardCharsets.US_ASCII));
        }
        try (InputStream in = Files.newInputStream(file)) {
            byte[] buffer = new byte[1 << 16];
            for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
                digest.update(buffer, 0, count);
            }
        }
        String hash = HexFormat.of().formatHex(digest.digest());
        return hash.equalsIgnoreCase(etag) ? null : "its " + digest.getAlgorithm() + " is " + hash + ", not " + etag;
    }

    private static MessageDigest digest(String algorithm) {
        try {
            return MessageDigest.getInstance(algorithm);
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("Every Java platform has " + algorithm, e);
        }
    }
}
