;; word_games SECONDS: uses collections, printer, reader and compiler for that much CPU time.
(ns word-games
  (:require [clojure.edn :as edn]
            [clojure.pprint :as pprint]
            [clojure.set :as set]
            [clojure.string :as string]
            [clojure.walk :as walk])
  (:import (java.lang.management ManagementFactory)
           (java.util Random))
  (:gen-class))

(defn random-word [^Random random]
  (apply str (repeatedly (+ 2 (.nextInt random 5)) #(char (+ 97 (.nextInt random 8))))))

(defmulti score (fn [word] (even? (count word))))
(defmethod score true [word] (transduce (map int) + word))
(defmethod score false [word] (/ (count (re-seq #"[ae]" word)) (count word)))

(defn anagrams [words]
  (->> (distinct words)
       (group-by (comp string/join sort))
       (filter #(next (val %)))
       (into (sorted-map))))

(defn play [random]
  (let [words (vec (repeatedly 3000 #(random-word random)))
        groups (edn/read-string (pr-str (anagrams words)))
        common (->> (frequencies words) (sort-by val >) (take 20))
        scores (walk/postwalk #(if (string? %) (score %) %) (vals groups))]
    (+ (count (with-out-str (pprint/pprint common)))
       (count (set/intersection (set words) (set (map string/reverse words))))
       (eval `(let [total# ~(reduce + (flatten scores))] (if (pos? total#) (long total#) 0))))))

(defn -main [seconds]
  (let [random (Random. 1)
        end (* 1e9 (Double/parseDouble seconds))]
    (loop [total (play random)]
      (if (< (.getCurrentThreadCpuTime (ManagementFactory/getThreadMXBean)) end)
        (recur (+ total (play random)))
        (println total "points")))))
