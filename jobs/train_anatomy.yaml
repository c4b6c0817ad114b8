# Makes the shipped models of arteries, landmarks and disc. docs/training.md describes the data.
data: data
out: out/anatomy
commands:
  - command: train vessels
    data: ${data}/vessels
    out: ${out}
    only: arteries
    steps: 12000
    batch_size: 6
    compile: true
    ray: off
    credit: >-
      Arteries and veins: RITE (Hu et al. 2013) on DRIVE (Staal et al. 2004), and Hemelings et al.
      2019 on HRF (Budai et al. 2013). Terms: docs/models.md.
  - command: train vessels
    data: ${data}/landmarks
    out: ${out}
    only: landmarks
    steps: 4500
    batch_size: 16
    # Only IDRiD marks the fovea.
    weight: [idrid=6, palm=1.5, drive=0.3, hrf=0.3, drions=0.6]
    ray: off
    credit: >-
      IDRiD (Porwal et al. 2018), Drishti-GS (Sivaswamy et al. 2014), ORDS (Sarhan et al. 2020),
      PALM (Fang et al. 2024), DRIONS-DB (Carmona et al. 2008), and third parties' marks on DRIVE
      and HRF. Terms: docs/models.md.
  - command: train vessels
    data: ${data}/landmarks
    out: ${out}
    only: disc
    steps: 4500
    batch_size: 16
    # Only Drishti-GS outlines the cup.
    weight: [drishti=1.5, drive=0.3, drions=0.6]
    ray: off
    credit: >-
      Drishti-GS (Sivaswamy et al. 2014), ORDS (Sarhan et al. 2020), PALM (Fang et al. 2024),
      DRIONS-DB (Carmona et al. 2008), and third parties' outlines on DRIVE. Terms: docs/models.md.
