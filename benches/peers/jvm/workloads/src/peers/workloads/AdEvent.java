package peers.workloads;

import static peers.workloads.Scramble.pick;
import static peers.workloads.Scramble.scramble;

import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/** Something that a user did with an ad. Its time comes from its place in the source. */
record AdEvent(UUID userId, UUID pageId, UUID adId, String adType, String eventType, int ip) {
    static final String VIEW = "view";

    private static final int CAMPAIGNS = 100;
    private static final int ADS_PER_CAMPAIGN = 10;
    private static final int ADS = CAMPAIGNS * ADS_PER_CAMPAIGN;
    private static final String[] AD_TYPES = {"banner", "modal", "sponsored-search", "mail", "mobile"};
    private static final String[] EVENT_TYPES = {VIEW, "click", "purchase"};

    static AdEvent generate(long number) {
        long seeds = number * 8;
        return new AdEvent(
                uuid(scramble(seeds)),
                uuid(scramble(seeds + 1)),
                uuid(pick(scramble(seeds + 2), ADS)),
                AD_TYPES[pick(scramble(seeds + 3), AD_TYPES.length)],
                EVENT_TYPES[pick(scramble(seeds + 4), EVENT_TYPES.length)],
                (int) (scramble(seeds + 5) >>> 32));
    }

    static Map<UUID, Long> campaignsByAd() {
        var campaigns = new HashMap<UUID, Long>(4 * ADS);
        for (int ad = 0; ad < ADS; ad++) {
            campaigns.put(uuid(ad), Scramble.sparseId(ad / ADS_PER_CAMPAIGN));
        }
        return campaigns;
    }

    private static UUID uuid(long number) {
        return new UUID(scramble(number), scramble(~number));
    }
}
