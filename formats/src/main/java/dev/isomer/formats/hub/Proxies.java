package dev.isomer.formats.hub;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.SocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Chooses a proxy: by Java's own properties where they name one, else by the variables that curl and Python read. */
final class Proxies extends ProxySelector {
    private final HubSettings settings;

    Proxies(HubSettings settings) {
        this.settings = settings;
    }

    @Override
    public List<Proxy> select(URI uri) {
        URI proxy = fromEnvironment(uri);
        if (proxy != null) {
            return List.of(new Proxy(Proxy.Type.HTTP, new InetSocketAddress(proxy.getHost(), HubClient.port(proxy))));
        }
        ProxySelector standard = ProxySelector.getDefault();
        return standard == null ? List.of(Proxy.NO_PROXY) : standard.select(uri);
    }

    /** There is no second proxy to turn to, and the request itself reports the failure. */
    @Override
    public void connectFailed(URI uri, SocketAddress address, IOException failure) {}

    /** Returns the Proxy-Authorization header for a request to {@code uri}, if it needs one. */
    @Nullable
    String authorization(URI uri) {
        // The JDK's client would connect directly, in silence.
        if (select(uri).getFirst().type() == Proxy.Type.SOCKS) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, "socksProxyHost is set, but only HTTP proxies are supported.");
        }
        URI proxy = fromEnvironment(uri);
        if (proxy == null || proxy.getUserInfo() == null) {
            return null;
        }
        return "Basic " + Base64.getEncoder().encodeToString(proxy.getUserInfo().getBytes(StandardCharsets.UTF_8));
    }

    /** Returns words for a message that say which proxy serves {@code uri}; none if it is reached directly. */
    String describe(URI uri) {
        return select(uri).getFirst().address() instanceof InetSocketAddress address
                ? " (through the proxy " + address.getHostString() + ":" + address.getPort() + ")"
                : "";
    }

    private @Nullable URI fromEnvironment(URI uri) {
        String scheme = uri.getScheme().toLowerCase(Locale.ROOT);
        if (!System.getProperty(scheme + ".proxyHost", "").isEmpty() || isExempt(uri)) {
            return null;
        }
        for (String lower : List.of(scheme + "_proxy", "all_proxy")) {
            for (String name : List.of(lower, lower.toUpperCase(Locale.ROOT))) {
                String value = settings.variable(name);
                if (value != null) {
                    return parse(name, value);
                }
            }
        }
        return null;
    }

    private static URI parse(String name, String value) {
        URI proxy;
        try {
            proxy = new URI(value.contains("://") ? value : "http://" + value);
        } catch (URISyntaxException e) {
            proxy = null;
        }
        // The value is not quoted, because it may hold a password.
        if (proxy == null || !HubSettings.isWebAddress(proxy) || !"http".equalsIgnoreCase(proxy.getScheme())) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    name + " must have the form http://[user:password@]host:port. SOCKS proxies, and proxies reached"
                            + " over TLS, are not supported.");
        }
        return proxy;
    }

    private boolean isExempt(URI uri) {
        String list = settings.variable("no_proxy", "NO_PROXY");
        if (list == null) {
            return false;
        }
        String host = uri.getHost().toLowerCase(Locale.ROOT);
        for (String entry : list.toLowerCase(Locale.ROOT).split("[,\\s]+", -1)) {
            String domain = entry.replaceFirst("^\\*?\\.", "");
            for (String name : List.of(host, host + ":" + HubClient.port(uri))) {
                if (name.equals(domain) || name.equals("[" + domain + "]") || name.endsWith("." + domain)) {
                    return true;
                }
            }
            if (entry.equals("*") || inNetwork(host, entry)) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether {@code host} is a literal address inside a {@code network} such as 10.0.0.0/8. */
    private static boolean inNetwork(String host, String network) {
        int slash = network.indexOf('/');
        if (slash < 0) {
            return false;
        }
        try {
            byte[] address = InetAddress.ofLiteral(host).getAddress();
            byte[] base = InetAddress.ofLiteral(network.substring(0, slash)).getAddress();
            int bits = Integer.parseInt(network.substring(slash + 1));
            boolean inside = address.length == base.length && bits >= 0 && bits <= 8 * base.length;
            for (int bit = 0; inside && bit < bits; bit++) {
                inside = ((address[bit / 8] ^ base[bit / 8]) & (0x80 >> (bit % 8))) == 0;
            }
            return inside;
        } catch (IllegalArgumentException e) {
            return false;
        }
    }
}
