package dev.isomer.text.tokenizer;

import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.PostProcessor.Slot;
import dev.isomer.text.tokenizer.PostProcessor.Template;
import dev.isomer.text.tokenizer.PostProcessor.Trim;
import java.util.ArrayList;
import java.util.List;

/** Reads the {@code post_processor} of a {@code tokenizer.json}. */
final class PostProcessorJson {
    private PostProcessorJson() {}

    static PostProcessor read(JsonObject root) {
        PostProcessor framing = PostProcessor.none();
        Trim trim = Trim.NEVER;
        int templates = 0;
        for (JsonObject step : PipelineJson.steps(root, "post_processor", "processors")) {
            String type = step.string("type");
            if (!type.equals("ByteLevel") && ++templates > 1) {
                throw step.unsupported("type", "is a second step that adds tokens, which is not supported");
            }
            framing = switch (type) {
                case "ByteLevel" -> framing;
                case "TemplateProcessing" -> templates(step);
                case "BertProcessing" -> PostProcessor.bert(pairedId(step, "cls"), pairedId(step, "sep"));
                case "RobertaProcessing" -> PostProcessor.roberta(pairedId(step, "cls"), pairedId(step, "sep"));
                default -> throw PipelineJson.unsupportedType(step);
            };
            if (step.bool("trim_offsets", false)) {
                trim = Trim.of(true, step.bool("add_prefix_space", true));
            }
        }
        return framing.with(trim);
    }

    private static int pairedId(JsonObject step, String key) {
        List<?> pair = step.list(key);
        if (pair.size() == 2 && pair.get(1) instanceof Long id && id >= 0 && id < Vocabulary.MAX_SIZE) {
            return id.intValue();
        }
        throw step.invalid(key, "must be a token and its id");
    }

    /** A model that reads no pairs still loads if the template for them is of no use. */
    private static PostProcessor templates(JsonObject step) {
        Template single = template(step, "single");
        if (!single.holds(1)) {
            throw step.unsupported("single", "must hold the text A once, and no other");
        }
        Template pair = step.has("pair") ? template(step, "pair") : PostProcessor.UNKNOWN;
        return new PostProcessor(single, pair.holds(2) ? pair : PostProcessor.UNKNOWN, Trim.NEVER);
    }

    private static Template template(JsonObject step, String key) {
        List<Slot> slots = new ArrayList<>();
        int specialTokens = 0;
        for (JsonObject piece : step.objects(key)) {
            if (piece.has("Sequence")) {
                JsonObject text = piece.object("Sequence");
                slots.add(Slot.text(text.string("id").equals("A") ? 0 : 1, typeId(text)));
                continue;
            }
            JsonObject token = piece.object("SpecialToken");
            JsonObject special = step.object("special_tokens").object(token.string("id"));
            for (long id : special.longs("ids")) {
                if (id < 0 || id >= Vocabulary.MAX_SIZE) {
                    throw special.invalid("ids", "holds " + id + ", which is no token's id");
                }
                if (++specialTokens > PostProcessor.MAX_SPECIAL_TOKENS) {
                    throw PipelineJson.refusal(
                            step,
                            key,
                            Reason.TOO_LONG,
                            "adds more than " + PostProcessor.MAX_SPECIAL_TOKENS + " tokens");
                }
                slots.add(Slot.token((int) id, typeId(token)));
            }
        }
        return new Template(slots);
    }

    private static int typeId(JsonObject piece) {
        int typeId = piece.integer("type_id", 0);
        if (typeId < 0 || typeId >= Vocabulary.MAX_SIZE) {
            throw piece.invalid("type_id", "must be from 0 to " + (Vocabulary.MAX_SIZE - 1));
        }
        return typeId;
    }
}
