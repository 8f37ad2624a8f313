package dev.isomer.models.speech;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.encoder.Activation;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.weights.LayerNorm;
import dev.isomer.models.weights.ModelFamily;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.models.weights.WeightSlab.Matrix;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Whisper: two convolutions and pre-norm blocks encode a spectrogram, and pre-norm blocks that also attend to the result decode text. */
final class Whisper extends ModelFamily {
    static final Whisper FAMILY = new Whisper();

    private static final float EPSILON = 1e-5f;
    private static final String HEAD = "proj_out.weight";

    private Whisper() {
        super(
                "whisper",
                TensorNames.of("model.", "layers.")
                        .with("token_embd", "embed_tokens")
                        .with("position_embd", "embed_positions")
                        .with("attn_norm", "self_attn_layer_norm")
                        .with("attn_q", "self_attn.q_proj")
                        .with("attn_k", "self_attn.k_proj")
                        .with("attn_v", "self_attn.v_proj")
                        .with("attn_output", "self_attn.out_proj")
                        .with("cross_attn_norm", "encoder_attn_layer_norm")
                        .with("cross_attn_q", "encoder_attn.q_proj")
                        .with("cross_attn_k", "encoder_attn.k_proj")
                        .with("cross_attn_v", "encoder_attn.v_proj")
                        .with("cross_attn_output", "encoder_attn.out_proj")
                        .with("ffn_norm", "final_layer_norm")
                        .with("ffn_up", "fc1")
                        .with("ffn_down", "fc2")
                        .with("output_norm", "layer_norm")
                        .withExact("output.weight", HEAD));
    }

    record Network(AudioEncoder encoder, TextDecoder decoder) {}

    /** Packs the weights, which are freed with the loader's resources. */
    Network load(EncoderLoader loader, WhisperConfig config) {
        return loader.safetensors(file -> {
            String prefix = file.has("encoder.conv1.weight") ? "" : names().prefix();
            TensorNames encoder = names().withPrefix(prefix + "encoder.");
            // A token reads every weight of the decoder once, so its time goes by their bytes.
            TensorNames decoder = names().withPrefix(prefix + "decoder.").withWidenedHalves();
            return new Network(
                    stack(loader, file, encoder, false, weights -> new AudioEncoder(config, weights)),
                    stack(loader, file, decoder, true, weights -> new TextDecoder(config, weights)));
        });
    }

    private static <M> M stack(
            EncoderLoader loader, Safetensors file, TensorNames names, boolean head, Function<Parameters, M> stack) {
        Set<String> used = new LinkedHashSet<>(file.names());
        used.removeIf(name -> !name.startsWith(names.prefix()) && !(head && name.equals(HEAD)));
        return loader.parameters(file, used, names, module -> !module.endsWith("attn_k"))
                .load(stack);
    }

    /** Takes queries, keys and values as {@code [rows, heads, dim]}, and returns that shape. */
    private interface Mixing {
        Tensor attend(Tensor q, Tensor k, Tensor v);
    }

    private record SelfAttending(int heads, LayerNorm norm, List<Projection> inputs, Projection output) {
        static SelfAttending of(Parameters weights, int width, int heads) {
            return new SelfAttending(
                    heads,
                    weights.layerNorm("attn_norm", width, EPSILON),
                    weights.projections(
                            width,
                            new Matrix("attn_q", width),
                            new Matrix("attn_k", width),
                            new Matrix("attn_v", width)),
                    weights.projection("attn_output", width, width));
        }

        Tensor addTo(Ops ops, Tensor x, Mixing mixing) {
            Tensor normed = norm.apply(ops, x);
            List<Tensor> qkv = inputs.stream()
                    .map(input -> split(input.apply(ops, normed), heads))
                    .toList();
            return ops.add(x, output.apply(ops, joined(mixing.attend(qkv.get(0), qkv.get(1), qkv.get(2)))));
        }
    }

    private record CrossAttending(
            int heads, LayerNorm norm, Projection q, Projection k, Projection v, Projection output) {
        static CrossAttending of(Parameters weights, int width, int heads) {
            return new CrossAttending(
                    heads,
                    weights.layerNorm("cross_attn_norm", width, EPSILON),
                    weights.projection("cross_attn_q", width, width),
                    weights.projection("cross_attn_k", width, width),
                    weights.projection("cross_attn_v", width, width),
                    weights.projection("cross_attn_output", width, width));
        }

        void remember(Graph.Scope ops, Tensor audio, AudioMemory memory) {
            ops.update(memory.keys(), byHead(split(k.apply(ops, audio), heads)));
            ops.update(memory.values(), byHead(split(v.apply(ops, audio), heads)));
        }

        Tensor addTo(Ops ops, Tensor x, AudioMemory memory) {
            Tensor queries = byHead(split(q.apply(ops, norm.apply(ops, x)), heads));
            return ops.add(x, output.apply(ops, joined(byRow(ops.attention(queries, memory.keys(), memory.values())))));
        }
    }

    private record FeedForward(LayerNorm norm, Projection up, Activation activation, Projection down) {
        static FeedForward of(Parameters weights, WhisperConfig config, int inner) {
            return new FeedForward(
                    weights.layerNorm("ffn_norm", config.width(), EPSILON),
                    weights.projection("ffn_up", inner, config.width()),
                    config.activation(),
                    weights.projection("ffn_down", config.width(), inner));
        }

        Tensor addTo(Graph.Scope ops, Tensor x) {
            return ops.add(x, down.apply(ops, activation.apply(ops, up.apply(ops, norm.apply(ops, x)))));
        }
    }

    /** What one layer of the decoder keeps of a window's audio, as {@code [1, heads, rows, dim]}. */
    record AudioMemory(Tensor keys, Tensor values) {}

    static final class AudioEncoder {
        private record Filters(Tensor taps, Convolution options) {
            static Filters of(Parameters weights, String module, int outputs, int inputs, int stride) {
                return new Filters(
                        weights.tensor(module + ".weight", outputs, inputs, 3),
                        Convolution.of(Window.of(3).withPadding(1).withStride(stride))
                                .withBias(weights.tensor(module + ".bias", outputs)));
            }
        }

        private record AudioBlock(SelfAttending attention, FeedForward feedForward) {}

        private final List<Filters> convolutions;
        private final Tensor positions;
        private final List<AudioBlock> blocks = new ArrayList<>();
        private final LayerNorm finalNorm;

        private AudioEncoder(WhisperConfig config, Parameters weights) {
            int width = config.width();
            convolutions = List.of(
                    Filters.of(weights, "conv1", width, config.mels(), 1),
                    Filters.of(weights, "conv2", width, width, 2));
            positions = weights.table("position_embd", WhisperConfig.ROWS, width);
            for (int layer = 0; layer < config.encoder().layers(); layer++) {
                Parameters own = weights.layer(layer);
                blocks.add(new AudioBlock(
                        SelfAttending.of(own, width, config.encoder().heads()),
                        FeedForward.of(own, config, config.encoder().inner())));
            }
            finalNorm = weights.layerNorm("output_norm", width, EPSILON);
        }

        /** Returns {@code [rows, width]} for features {@code [mels, frames]}. */
        Tensor encode(Graph.Scope graph, Tensor features) {
            Tensor x = features.unsqueeze(0);
            for (Filters filters : convolutions) {
                x = graph.gelu(graph.convolve(x, filters.taps(), filters.options()));
            }
            x = graph.add(positions, x.squeeze(0).transpose(0, 1));
            for (int layer = 0; layer < blocks.size(); layer++) {
                Graph.Scope ops = graph.scope("layer" + layer);
                AudioBlock block = blocks.get(layer);
                x = block.attention().addTo(ops, x, (q, k, v) -> attendToAll(ops, q, k, v));
                x = block.feedForward().addTo(ops, x);
            }
            return finalNorm.apply(graph, x);
        }

        /** The values are copied head by head. Where they lie, one head's rows are so far apart that they share a few cache sets. */
        private static Tensor attendToAll(Ops ops, Tensor q, Tensor k, Tensor v) {
            return byRow(ops.attention(byHead(q), byHead(k), ops.convert(byHead(v), ElementType.F32)));
        }
    }

    static final class TextDecoder {
        private record TextBlock(SelfAttending attention, CrossAttending cross, FeedForward feedForward) {}

        private final Weights embedding;
        private final Tensor positions;
        private final List<TextBlock> blocks = new ArrayList<>();
        private final LayerNorm finalNorm;
        private final Weights head;

        private TextDecoder(WhisperConfig config, Parameters weights) {
            int width = config.width();
            int heads = config.decoder().heads();
            embedding = weights.matrix("token_embd", config.vocabulary(), width);
            positions = weights.table("position_embd", config.positions(), width);
            for (int layer = 0; layer < config.decoder().layers(); layer++) {
                Parameters own = weights.layer(layer);
                blocks.add(new TextBlock(
                        SelfAttending.of(own, width, heads),
                        CrossAttending.of(own, width, heads),
                        FeedForward.of(own, config, config.decoder().inner())));
            }
            finalNorm = weights.layerNorm("output_norm", width, EPSILON);
            head = config.tied() && !weights.has("output.weight")
                    ? embedding
                    : weights.matrix("output", config.vocabulary(), width);
        }

        /** Writes each layer's keys and values of the encoded audio. */
        void remember(Graph.Scope graph, Tensor audio, IntFunction<AudioMemory> memory) {
            for (int layer = 0; layer < blocks.size(); layer++) {
                blocks.get(layer).cross().remember(graph.scope("cross" + layer), audio, memory.apply(layer));
            }
        }

        /** Returns the logits that follow the last of some tokens, which lie {@code at} consecutive positions. */
        Tensor logits(
                Graph.Scope graph,
                Tensor ids,
                Tensor at,
                IntFunction<KvCache> caches,
                IntFunction<AudioMemory> memory) {
            Tensor x = graph.add(graph.embedding(embedding, ids), graph.embedding(positions, at));
            for (int layer = 0; layer < blocks.size(); layer++) {
                Graph.Scope ops = graph.scope("layer" + layer);
                TextBlock block = blocks.get(layer);
                KvCache cache = caches.apply(layer);
                x = block.attention().addTo(ops, x, (q, k, v) -> ops.attention(q, k, v, cache));
                x = block.cross().addTo(ops, x, memory.apply(layer));
                x = block.feedForward().addTo(ops, x);
            }
            return graph.linear(finalNorm.apply(graph, x.slice(0, x.dim(0).plus(-1), x.dim(0))), head);
        }
    }

    private static Tensor split(Tensor rows, int heads) {
        return rows.reshape(-1, heads, rows.shape(1) / heads);
    }

    private static Tensor joined(Tensor heads) {
        return heads.reshape(-1, heads.shape(1) * heads.shape(2));
    }

    private static Tensor byHead(Tensor x) {
        return x.transpose(0, 1).unsqueeze(0);
    }

    private static Tensor byRow(Tensor x) {
        return x.squeeze(0).transpose(0, 1);
    }
}
