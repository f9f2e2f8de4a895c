(* Time in OCaml and in C, on the main stack and on an effect handler's. *)
let text = String.make 2000 'x'
let[@inline never] in_c () = for _ = 1 to 300 do ignore (Sys.opaque_identity (Hashtbl.hash text)) done
let[@inline never] in_ocaml () = for i = 1 to 100_000 do ignore (Sys.opaque_identity i) done
let[@inline never] work seconds = while Sys.time () < seconds do in_c (); in_ocaml () done
let[@inline never] handled () = work 0.8; print_string ""
let[@inline never] outer () =
  work 0.4;
  Effect.Deep.try_with handled () { effc = (fun _ -> None) };
  print_string ""
let () = outer (); print_string ""
