package dev.isomer.formats.hub;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HubSettingsTest {
    private final Map<String, String> environment = new HashMap<>();
    private final HubSettings settings = HubSettings.of(environment);

    @Test
    void theMostSpecificVariableNamesTheCache() {
        environment.put("HOME", "/me");
        assertThat(settings.cache()).isEqualTo(Path.of("/me/.cache/huggingface/hub"));
        environment.put("XDG_CACHE_HOME", "/xdg");
        assertThat(settings.cache()).isEqualTo(Path.of("/xdg/huggingface/hub"));
        environment.put("HF_HOME", "~/hf");
        environment.put("HF_HUB_CACHE", "");
        assertThat(settings.cache()).isEqualTo(Path.of("/me/hf/hub"));
        environment.put("HF_HUB_CACHE", "/models");
        assertThat(settings.cache()).isEqualTo(Path.of("/models"));
    }

    /** The expected paths are those of expandvars(expanduser(path)) in Python's posixpath and ntpath. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            false | ~                  | /me
            false | ~/$DISK/${DISK}x   | /me/d$1/d$1x
            false | $UNSET/${NO}/$/a~  | $UNSET/${NO}/$/a~
            false | %DISK%/hf          | %DISK%/hf
            true  | ~\\%DISK%\\$DISK | C:\\me\\d$1\\d$1
            """)
    void pathsAreExpandedAsInPython(boolean windows, String path, String expanded) {
        Map<String, String> variables = Map.of("HOME", "/me", "USERPROFILE", "C:\\me", "DISK", "d$1");
        assertThat(new HomePaths(variables, windows).expand(path)).isEqualTo(expanded);
    }

    /** The expected parts are those of huggingface_hub's parse_hf_uri, which knows neither types nor folders. */
    @ParameterizedTest
    @CsvSource({
        "hf.co/o/r, o/r, '', , ",
        "HF.co/o/r:Q4_K_M, o/r, '', , Q4_K_M",
        "https://huggingface.co/o/r.gguf/, o/r.gguf, '', , ",
        "huggingface.co/models/o/r/tree/v1/a.b, o/r, a.b/, v1, ",
        "https://hf.co/o/r/resolve/refs%2Fpr%2F1/a%20b+c.gguf?download=true, o/r, a b+c.gguf, refs/pr/1, ",
        "https://hf.co/o/r/blob/refs/pr/1/d/m.onnx#top, o/r, d/m.onnx, refs/pr/1, ",
        "http://hub.test:8080/hf/o/r, o/r, '', , ",
        "hf://o/r@v1/m.gguf, o/r, m.gguf, v1, ",
        "hf://models/o/r/d/a@1.gguf, o/r, d/a@1.gguf, , ",
        "o.x/r/blob/main, o.x/r, blob/main, , "
    })
    void anAddressNamesARepositoryAPlaceAndARevision(
            String text, String repository, String path, String revision, String type) {
        environment.put("HF_ENDPOINT", "http://hub.test:8080/hf//");
        assertThat(HubAddress.parse(text, settings))
                .isEqualTo(new HubAddress(new HubName(repository, path), revision, type));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "hf.co/owner",
                "hf.co/datasets/o/r",
                "hf://spaces/o/r",
                "hf.co/o/r/discussions/1",
                "hf.co/o/r/blob/main/%2E%2E/x",
                "hf.co/o/r/blob/main/%zz",
                "https://me:secret@other.test/o/r"
            })
    void anAddressOfNoModelIsRefused(String text) {
        assertThatThrownBy(() -> HubAddress.parse(text, settings))
                .hasMessageContaining("address")
                .hasMessageNotContaining("secret");
    }

    @Test
    void badValuesAreNamedButSecretsAreNot() {
        environment.put("HF_ENDPOINT", "https://me:secret@hub.test");
        environment.put("HF_TOKEN", "a secret");
        environment.put("HTTPS_PROXY", "socks5://me:secret@127.0.0.1:1080");
        environment.put("HF_HUB_ETAG_TIMEOUT", "soon");
        assertThatThrownBy(settings::endpoint)
                .hasMessageContaining("HF_ENDPOINT")
                .hasMessageNotContaining("secret");
        assertThatThrownBy(settings::token).hasMessageContaining("HF_TOKEN").hasMessageNotContaining("secret");
        assertThatThrownBy(() -> new Proxies(settings).select(URI.create("https://hub.test")))
                .hasMessageContainingAll("HTTPS_PROXY", "SOCKS")
                .hasMessageNotContaining("secret");
        assertThatThrownBy(settings::lookupTimeoutMillis).hasMessageContainingAll("HF_HUB_ETAG_TIMEOUT", "soon");
    }

    @ParameterizedTest
    @CsvSource({
        "https://HUB.test:443/a, true",
        "http://hub.test:443/a, false",
        "https://hub.test:8443/a, false",
        "https://cdn.hub.test/a, false",
        "https://hub.test@other.test/a, false"
    })
    void anOriginIsSchemeHostAndPort(URI other, boolean same) {
        assertThat(HubClient.sameOrigin(other, URI.create("https://hub.test"))).isEqualTo(same);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            https://a.hub.test | x.test, HUB.test | false
            https://hub.test   | .hub.test        | false
            https://hub.test   | *                | false
            https://hub.test   | hub.test:443     | false
            https://192.0.2.9  | 192.0.2.0/28     | false
            https://192.0.2.17 | 192.0.2.0/28     | true
            https://hub.test   | hub.test:8443    | true
            https://myhub.test | hub.test,,       | true
            http://hub.test    | x.test           | false
            """)
    void noProxyExemptsDomainsPortsAndNetworks(URI uri, String exempt, boolean proxied) {
        environment.put("HTTPS_PROXY", "127.0.0.1:3128");
        environment.put("no_proxy", exempt);
        assertThat(new Proxies(settings).describe(uri).contains("127.0.0.1:3128"))
                .isEqualTo(proxied);
    }

    @Test
    void javasOwnProxyPropertiesComeFirst() {
        environment.put("HTTPS_PROXY", "127.0.0.1:3128");
        String before = System.setProperty("https.proxyHost", "127.0.0.2");
        try {
            assertThat(new Proxies(settings).describe(URI.create("https://hub.test")))
                    .contains("127.0.0.2");
        } finally {
            System.getProperties().compute("https.proxyHost", (_, _) -> before);
        }
    }
}
