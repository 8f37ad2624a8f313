package dev.isomer.text.tokenizer;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.json.JsonObject;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What {@code transformers} takes from {@code tokenizer_config.json} and the two older files beside it. Immutable. */
public final class TokenizerSettings {
    static final String FILE = "tokenizer_config.json";
    static final String SPECIAL_TOKENS = "special_tokens_map.json";
    static final String ADDED_TOKENS = "added_tokens.json";
    static final String MODEL_CONFIG = "config.json";

    private static final String LISTED = "added_tokens_decoder";
    private static final List<String> LISTS = List.of("additional_special_tokens", "extra_special_tokens");

    /** In the order in which they are added. */
    private static final List<String> ROLES =
            List.of("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token");

    /** The kinds that are built as BERT's tokenizer is. */
    private static final Set<String> BERTS = Set.of("bert", "distilbert", "electra", "mobilebert", "mpnet");

    private final JsonObject json;
    private final JsonObject olderAdded;
    private final String kind;
    private final Map<String, AddedToken> named = new LinkedHashMap<>();
    private final List<AddedToken> unnamed = new ArrayList<>();

    /** The roles that no file fills, so that they have the usual token of their kind. */
    private final Set<String> usual;

    /** Fetches and reads the files. The tokenizer is of the kind {@code otherwise} if they name no class and no model. */
    TokenizerSettings(ModelFiles files, String otherwise) {
        json = readOrEmpty(files, FILE);
        kind = kind(json, readOrEmpty(files, MODEL_CONFIG), otherwise);
        // Settings that list the added tokens are newer than the other two files, which then do not count.
        boolean listed = json.has(LISTED);
        olderAdded = listed ? empty(ADDED_TOKENS) : readOrEmpty(files, ADDED_TOKENS);
        JsonObject olderNames = listed ? empty(SPECIAL_TOKENS) : readOrEmpty(files, SPECIAL_TOKENS);
        List<String> tokens = usualTokens(kind);
        for (int i = 0; i < ROLES.size(); i++) {
            named.put(ROLES.get(i), AddedToken.plain(0, i < tokens.size() ? tokens.get(i) : "", true));
        }
        readNames(json);
        readNames(olderNames);
        named.values().removeIf(token -> token.content().isEmpty());
        usual = Set.copyOf(ROLES.stream()
                .filter(role -> !json.has(role) && !olderNames.has(role))
                .toList());
    }

    private static JsonObject readOrEmpty(ModelFiles files, String name) {
        return files.find(name).map(Json::readObject).orElse(empty(name));
    }

    private static JsonObject empty(String name) {
        return JsonObject.of(Map.of(), name);
    }

    /** Returns the class that {@code AutoTokenizer} picks, in lower case and less its ending. */
    private static String kind(JsonObject settings, JsonObject config, String otherwise) {
        String type = config.string("model_type", otherwise);
        String stated = settings.string("tokenizer_class", config.string("tokenizer_class", ""))
                .replace("Fast", "")
                .replace("Tokenizer", "")
                .toLowerCase(Locale.ROOT);
        return switch (type) {
            case "mistral" -> "";
            case "qwen2" -> type;
            case "llama" -> stated;
            case "qwen3" -> stated.isEmpty() ? "qwen2" : stated;
            case "gemma3", "gemma3_text" -> stated.isEmpty() ? "gemma" : stated;
            default -> stated.isEmpty() ? type : stated;
        };
    }

    /** Returns a token for each of the first {@link #ROLES}, or an empty string. */
    private static List<String> usualTokens(String kind) {
        String end = "<|endoftext|>";
        return switch (kind) {
            case "llama" -> List.of("<s>", "</s>", "<unk>");
            case "gemma" -> List.of("<bos>", "<eos>", "<unk>", "", "<pad>", "", "<mask>");
            case "gpt2", "whisper" -> List.of(end, end, end);
            case "qwen2" -> List.of("", end, end, "", end);
            case "roberta" -> List.of("<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>");
            case "mpnet" -> List.of("<s>", "</s>", "[UNK]", "</s>", "<pad>", "<s>", "<mask>");
            default -> BERTS.contains(kind) ? List.of("", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]") : List.of();
        };
    }

    private void readNames(JsonObject file) {
        for (String key : file.keys()) {
            Object value = file.get(key);
            if (LISTS.contains(key) && value instanceof List<?> tokens) {
                tokens.forEach(token -> unnamed.add(token(token, file, key)));
            } else if (LISTS.contains(key) && value instanceof Map<?, ?> tokens) {
                tokens.forEach((name, token) -> named.put(String.valueOf(name), token(token, file, key)));
            } else if (ROLES.contains(key)
                    || (key.endsWith("_token") && (value instanceof String || value instanceof Map))) {
                named.put(key, token(value == null ? "" : value, file, key));
            }
        }
    }

    /** A token is saved as a string or as an object. */
    private static AddedToken token(@Nullable Object token, JsonObject file, String key) {
        if (token instanceof String text) {
            return AddedToken.plain(0, AddedToken.checked(text, file, key), true);
        }
        Map<String, @Nullable Object> entry =
                new LinkedHashMap<>(JsonObject.of(token, file.source(), key).asMap());
        entry.put("special", true);
        return AddedToken.of(0, JsonObject.of(entry, file.source(), key));
    }

    /** Returns {@code tokenizer_config.json}. */
    public JsonObject json() {
        return json;
    }

    /** Returns the tokens that have names, such as {@code bos_token}, which a chat template may use. */
    public Map<String, String> namedTokens() {
        Map<String, String> tokens = new LinkedHashMap<>();
        named.forEach((name, token) -> tokens.put(name, token.content()));
        return tokens;
    }

    /** Returns whether a text gets {@code bos_token}, which is a setting of Llama's and Gemma's classes. */
    public boolean addsStart() {
        return (!json.has("tokenizer_class") || kind.equals("llama") || kind.equals("gemma"))
                && json.bool("add_bos_token", false);
    }

    String kind() {
        return kind;
    }

    boolean isBert() {
        return BERTS.contains(kind);
    }

    /** Adds the listed tokens in the order of their ids, and then the special ones that no list has. Returns {@code added}. */
    AddedTokens addTo(AddedTokens added) {
        List<AddedToken> specials = new ArrayList<>();
        named.forEach((role, token) -> {
            if (!usual.contains(role) || added.id(token.content()) >= 0) {
                specials.add(token);
            }
        });
        specials.addAll(unnamed);
        Set<String> special =
                Set.copyOf(specials.stream().map(AddedToken::content).toList());
        Set<String> stated =
                Set.copyOf(added.list().stream().map(AddedToken::content).toList());
        List<AddedToken> listed = new ArrayList<>();
        JsonObject byId = json.has(LISTED) ? json.object(LISTED) : empty(FILE);
        for (String key : byId.keys()) {
            listed.add(AddedToken.of(
                    checkId(key.matches("[0-9]{1,9}") ? Integer.parseInt(key) : -1, byId, key), byId.object(key)));
        }
        for (String content : olderAdded.keys()) {
            if (!stated.contains(content)) {
                listed.add(AddedToken.plain(
                        checkId(olderAdded.integer(content), olderAdded, content),
                        AddedToken.checked(content, olderAdded, content),
                        special.contains(content)));
            }
        }
        listed.sort(Comparator.comparingInt(AddedToken::id));
        Set<String> roles = Set.copyOf(namedTokens().values());
        listed.forEach(token -> added.add(token.as(token.id(), token.special() || roles.contains(token.content()))));
        specials.forEach(added::addSpecial);
        return added;
    }

    static int checkId(int id, JsonObject listed, String key) {
        if (id < 0 || id >= Vocabulary.MAX_SIZE) {
            throw listed.invalid(key, "must give an id from 0 to " + (Vocabulary.MAX_SIZE - 1));
        }
        return id;
    }
}
