foreach(script strategy account call roll_call)
  penstock_embed(penstock_fleet src/fleet/${script}.lua)
endforeach()
