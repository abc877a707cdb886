# Symbolic bounds on the effect in the instrument graph by causaloptim. The request holds `values` for Z, X and Y.

suppressMessages({
  library(causaloptim)
  invisible(loadNamespace("rcdd"))
})
values <- unlist(jsonlite::fromJSON(readLines(file("stdin"), warn = FALSE))$values)

derive <- function(values) {
  graph <- initialize_graph(graph_from_literal(Z -+ X, X -+ Y, Ul -+ Z, Ur -+ X, Ur -+ Y))
  V(graph)$leftside <- as.numeric(V(graph)$name %in% c("Z", "Ul"))
  V(graph)$nvals <- unname(c(values, Ul = 2, Ur = 2)[V(graph)$name])
  optimize_effect_2(analyze_graph(graph, NULL, "p{Y(X = 1) = 1} - p{Y(X = 0) = 1}"))
}

invisible(derive(c(Z = 2, X = 2, Y = 2))) # R loads and compiles code on first use
seconds <- system.time(result <- derive(values))[["elapsed"]]
cat("\n", jsonlite::toJSON(list(seconds = seconds, terms = unname(lengths(result$expressions))), auto_unbox = TRUE), "\n")
