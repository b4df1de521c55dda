/* The exported phrases, and a static buffer that fits them. */
#include "pww_esp.h"

#include "phrases.h"

const pww_config pww_exported_config = {&pww_exported_model, searches, PHRASE_COUNT,
                                        USE_ENERGY_GATE};
const int pww_phrase_count = PHRASE_COUNT;

pww_engine *pww_start_exported(pww_kernel kernel) {
    static char state[PWW_STATE_BYTES(PHRASE_COUNT, STEP_COUNT)];
    return pww_init(state, sizeof state, &pww_exported_config, kernel);
}
