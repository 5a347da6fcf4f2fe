package places;

import java.text.Normalizer;
import java.util.Locale;

/** One line of a delivery: id, name, postcode, latitude, longitude and phone, with tabs between. */
final class Place {
    private static final int FIELDS = 6;

    final String id;
    final String name;
    final String postcode;
    final double latitude;
    final double longitude;

    Place(String line) {
        String[] fields = line.split("\t", -1);
        if (fields.length != FIELDS) {
            throw new IllegalArgumentException("not " + FIELDS + " fields: " + line);
        }
        id = fields[0];
        name = fields[1];
        postcode = fields[2];
        latitude = Double.parseDouble(fields[3]);
        longitude = Double.parseDouble(fields[4]);
    }

    /** The same for two places of one postcode whose names differ only in case, accents, spaces or punctuation. */
    String identity() {
        String letters = Normalizer.normalize(name, Normalizer.Form.NFD).replaceAll("[^\\p{L}\\p{N}]", "");
        return postcode + " " + letters.toLowerCase(Locale.ROOT);
    }
}
