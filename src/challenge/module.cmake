penstock_embed(penstock_challenge src/challenge/solver.js)
