import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Conversion;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.TimePeriod;

/**
 * Takes a format, its schema's file, and perhaps bytes in hexadecimal. Prints the bytes of its own
 * value if there are none, and otherwise whether they hold that value.
 */
public class EveryType {
  private static final HexFormat HEX = HexFormat.of();

  public static void main(String[] arguments) throws Exception {
    byte[] given = arguments.length > 2 ? HEX.parseHex(arguments[2]) : null;
    Path schema = Path.of(arguments[1]);
    System.out.println(arguments[0].equals("avro") ? avro(schema, given) : protobuf(schema, given));
  }

  private static Object avro(Path file, byte[] given) throws Exception {
    GenericData model = new GenericData();
    for (Class<?> family : List.of(Conversions.class, TimeConversions.class)) {
      for (Class<?> conversion : family.getClasses()) {
        model.addLogicalTypeConversion(
            (Conversion<?>) conversion.getConstructor().newInstance());
      }
    }
    Schema schema = new Schema.Parser().parse(file.toFile());
    Instant time = Instant.parse("2024-03-01T10:00:00.123456789Z");
    LocalDateTime local = LocalDateTime.ofInstant(time, ZoneOffset.UTC);
    List<Object> values =
        List.of(
            true,
            Integer.MIN_VALUE,
            Long.MAX_VALUE,
            1.5f,
            -0.1,
            ByteBuffer.wrap(new byte[] {0, -1}),
            "Zo\u00eb",
            new GenericData.EnumSymbol(schema.getField("symbol").schema(), "B"),
            List.of(1, 2),
            Map.of("k", 3L),
            "some",
            new BigDecimal("-12.50"),
            new BigDecimal("-1234.567"),
            UUID.fromString("123e4567-e89b-12d3-a456-426614174000"),
            TimePeriod.of(1, 2, 3),
            local.toLocalDate(),
            local.toLocalTime(),
            local.toLocalTime(),
            time,
            time,
            time,
            local,
            local,
            local);
    GenericData.Record record = new GenericData.Record(schema);
    for (int place = 0; place < values.size(); place++) {
      record.put(place, values.get(place));
    }
    var own = new ByteArrayOutputStream();
    new GenericDatumWriter<>(schema, model)
        .write(record, EncoderFactory.get().directBinaryEncoder(own, null));
    if (given == null) {
      return HEX.formatHex(own.toByteArray());
    }
    var reader = new GenericDatumReader<>(schema, schema, model);
    Object expected = reader.read(null, DecoderFactory.get().binaryDecoder(own.toByteArray(), null));
    Object found = reader.read(null, DecoderFactory.get().binaryDecoder(given, null));
    return expected.toString().equals(found.toString());
  }

  private static Object protobuf(Path file, byte[] given) throws Exception {
    var description = FileDescriptorSet.parseFrom(Files.readAllBytes(file)).getFile(0);
    var type = FileDescriptor.buildFrom(description, new FileDescriptor[0]).getMessageTypes().get(0);
    var own = DynamicMessage.newBuilder(type);
    TextFormat.merge(
        """
        a: -0.1 b: 1.5 c: -1 d: -9007199254740993 e: 4294967295 f: 18446744073709551615 g: -2 h: -3
        i: 4 j: 5 k: -6 l: -7 m: true n: "Zo\u00eb" o: "\\000\\377" p: SECOND q: [1, 2]
        r { key: "k" value { text: "v" } } s { text: "chosen" }
        """,
        own);
    return given == null
        ? HEX.formatHex(own.build().toByteArray())
        : DynamicMessage.parseFrom(type, given).equals(own.build());
  }
}
